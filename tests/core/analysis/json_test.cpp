#include "core/analysis/json.h"

#include <gtest/gtest.h>
#include <nlohmann/json.hpp>

#include <limits>

#include "tests/core/analysis/example.h"

namespace quantscope {
namespace {

using Json = nlohmann::json;

Json parsed(const Analysis& analysis, JsonDetail detail = JsonDetail::summary) {
  return Json::parse(to_json(analysis, detail));
}

/// Every key of `expected`, at any depth, is in `actual` with that value. Others may be added.
void expect_holds(const Json& actual, const char* expected) {
  const Json leaves = Json::parse(expected).flatten();
  for (const auto& [path, value] : leaves.items()) {
    const Json::json_pointer pointer(path);
    ASSERT_TRUE(actual.contains(pointer)) << path;
    EXPECT_EQ(actual[pointer], value) << path;
  }
}

TEST(Json, HasTheKeysThatScriptsRelyOn) {
  const Json json = parsed(example_analysis());
  expect_holds(json, R"({
    "format": 1, "samples": 200, "first_divergence": "relu1",
    "verdict": {"status": "degraded", "summary": "The candidate departs from the reference."},
    "outputs": [{"name": "logits", "sqnr_db": 11.5, "cosine": 0.96, "top1_agreement": 0.64,
                 "agreement": 0.65, "worst_slice": {"axis": 1, "index": 4, "sqnr_db": 7.5}},
                {"name": "mask", "agreement": null, "worst_slice": null}],
    "accuracy": {"reference": 0.76, "candidate": 0.61},
    "layers": [{"tensor": "relu1", "node": "conv1", "nodes": ["conv1", "act1"], "op_type": "Conv",
                "candidate_tensor": "relu1_q",
                "match": {"method": "name", "layout": null, "scale": 0.0625, "zero_point": -128},
                "accumulated": {"sqnr_db": 11.5, "cosine": 0.96, "mse": 0.25, "max_abs": 4.5,
                                "non_finite": 3, "mismatches": 2},
                "isolated": {"sqnr_db": 12.25}, "impact": null},
               {"match": {"method": "value", "scale": null}, "isolated": null}],
    "weights": [{"tensor": "conv1.weight", "sqnr_db": 21.5}],
    "unmatched": [{"side": "candidate", "name": "extra",
                   "reason": "nothing in the reference resembles it"}],
    "warnings": ["Two images were grey."]})");
  for (const char* key : {"findings", "audit", "passes"}) EXPECT_EQ(json.at(key), Json::array());
}

TEST(Json, SummaryHasEveryScalarAndNoColumns) {
  const Json json = parsed(example_analysis());
  expect_holds(json, R"({
    "layers": [{"accumulated": {"noise_to_signal": 0.07, "mean_abs": 0.375, "mean_shift": -0.125,
                                "reference_range": [-1, 6], "candidate_range": [0, 5.5]},
                "shape": [1, 2, 4, 4], "clipped": 0.005, "codes_used": 201, "rescaled": [0.5, 8],
                "storage": {"type": "int8", "granularity": "tensor", "limits": [0, 15.9375]}},
               {"isolated_missing": "its input is unpaired", "storage": null}],
    "weights": [{"layer": "relu1", "codes_available": 256}],
    "worst_samples": [{"index": 17, "name": "cat.png", "reference_class": 3, "label": 8}],
    "provenance": {"fusion": true, "candidate": {"file": "int8.onnx", "form": "Q/DQ"}}})");
  for (const char* list : {"layers", "weights"}) {
    EXPECT_FALSE(json[list][0].contains("histograms"));
    EXPECT_FALSE(json[list][0].contains("channels"));
  }
}

TEST(Json, FullAddsHistogramsAndChannels) {
  expect_holds(parsed(example_analysis(), JsonDetail::full), R"({
    "layers": [{"histograms": {"reference": {"start": -1, "width": 0.5, "counts": [5, 0, 7]},
                               "candidate": {"counts": [4, 2, 1152921504606846976]}},
                "channels": {"axis": 1, "codes_used": [200, 3], "error": {"mse": [5, 6]},
                             "isolated": {"sqnr_db": [30.5]}, "worst": [{"index": 1}]}},
               {"channels": null}],
    "weights": [{"channels": {"reference_max": [6, 0.25]}}]})");
}

TEST(Json, WritesNullForNumbersThatAreNotFinite) {
  Analysis analysis = example_analysis();
  analysis.outputs[0].error.mse = std::numeric_limits<double>::infinity();
  analysis.outputs[0].worst_slice->sqnr_db = std::numeric_limits<double>::quiet_NaN();
  analysis.layers[0].distribution.channels->clipped[1] = std::numeric_limits<float>::quiet_NaN();
  expect_holds(parsed(analysis, JsonDetail::full), R"({
    "outputs": [{"mse": null, "worst_slice": {"sqnr_db": null}}],
    "layers": [{"channels": {"clipped": [0.125, null]}}]})");
}

TEST(Json, ReplacesBytesThatAreNotUtf8) {
  Analysis analysis = example_analysis();
  analysis.layers[0].tensor = "卷积\xFF\"\n";
  EXPECT_EQ(parsed(analysis)["layers"][0]["tensor"], "卷积\uFFFD\"\n");
}

}  // namespace
}  // namespace quantscope
