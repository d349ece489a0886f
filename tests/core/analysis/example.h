#pragma once

#include <string>
#include <utility>

#include "core/analysis/analysis.h"

namespace quantscope {

inline LayerResult layer_at(std::string tensor, double accumulated_db,
                            std::optional<double> isolated_db) {
  LayerResult layer{.tensor = std::move(tensor), .op_type = "Conv"};
  layer.accumulated.sqnr_db = accumulated_db;
  if (isolated_db) layer.isolated = ErrorFigures{.sqnr_db = isolated_db};
  return layer;
}

inline OutputResult output_at(std::string name, double sqnr_db,
                              std::optional<double> agreement = std::nullopt) {
  return {.name = name,
          .candidate_name = std::move(name),
          .error = {.sqnr_db = sqnr_db},
          .task = agreement ? Task::classification : Task::none,
          .top1_agreement = agreement,
          .agreement = agreement};
}

/// Sets every member that version 1 of the bundle holds, each to a value of its own.
/// version1.qscope stores exactly this, so members that come later belong in another example.
inline Analysis example_analysis() {
  const ErrorFigures error{11.5,         0.07,          0.96, 0.25, 0.375, 4.5, -0.125,
                           Range{-1, 6}, Range{0, 5.5}, 6400, 3,    0,     2};
  const Histograms histograms{{-1, 0.5, {5, 0, 7}}, {-1, 0.5, {4, 2, uint64_t{1} << 60}}};
  const ChannelErrors accumulated{{1, 2},   {3, 4},   {5, 6},   {7, 8},  {9, 10},
                                  {11, 12}, {13, 14}, {15, 16}, {17, 18}};
  const Channels channels{1,        {-1, -0.5},  {6, 0.25},       {0.125, 0},
                          {200, 3}, accumulated, {{30.5F, 0.1F}}, {{1, histograms}}};
  const Storage int8{"int8", "tensor", 0.0625, -128, Range{0, 15.9375}};
  const Distribution distribution{{1, 2, 4, 4}, histograms, int8,     0.005,
                                  201,          256,        channels, Range{0.5, 8}};
  return {
      .verdict = {Status::degraded, "The candidate departs from the reference."},
      .samples = 200,
      .outputs = {{"logits", "logits_dq", error, false, Slice{1, 4, 7.5, false},
                   Task::classification, 0.64, 0.65},
                  {"mask", "mask", {.sqnr_db = 200}, true}},
      .accuracy = Accuracy{0.76, 0.61},
      .layers = {{"relu1",
                  "conv1",
                  {"conv1", "act1"},
                  "Conv",
                  {"image"},
                  "relu1_q",
                  MatchMethod::name,
                  error,
                  ErrorFigures{.sqnr_db = 12.25},
                  "",
                  distribution},
                 {"top",
                  "topk",
                  {"topk"},
                  "TopK",
                  {"relu1"},
                  "t7",
                  MatchMethod::value,
                  {.sqnr_db = 33, .new_non_finite = 0},
                  std::nullopt,
                  "its input is unpaired"}},
      .weights = {{"conv1.weight", "conv1.weight_q", "relu1", {.sqnr_db = 21.5}, distribution}},
      .unmatched = {{Side::candidate, "extra", "nothing in the reference resembles it"}},
      .first_divergence = "relu1",
      .worst_samples = {{17, "cat.png", 2.5, 1, 3, 5, 8}},
      .warnings = {"Two images were grey."},
      .provenance = {"0.1.0",
                     "ONNX Runtime 1.31.1",
                     {"float.onnx", "float32", "pytorch"},
                     {"int8.onnx", "Q/DQ", "onnx.quantize"},
                     true,
                     {"200 images from photos."}},
  };
}

}  // namespace quantscope
