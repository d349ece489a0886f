#pragma once

#include <string>
#include <vector>

#include "core/config/shared_options.h"
#include "core/metrics/task_choice.h"

namespace quantscope::config {

/// `quantscope compare`, with each flag as the user wrote it.
struct CompareRequest {
  std::string reference;  ///< a model, or a dump if the candidate is one too
  std::string candidate;  ///< a model or a dump
  DataOptions data;
  std::vector<std::string> state;  ///< each OUT=IN
  std::string task = "auto";       ///< or a task's name, or "regression" for none
  std::vector<std::string> main_outputs;
  metrics::MetricFunction metric;  ///< in place of a task
  bool fusion = false;             ///< let the runtime fuse Q/DQ nodes into integer kernels
  std::string target;              ///< that runs the candidate
  bool impact = false;             ///< of every layer, on every sample
  bool diagnose = true;
  bool inner_tensors = false;
  std::vector<std::string> shards_to_merge;  ///< in place of running the samples

  // For dumps.
  std::string model;  ///< the graph behind two dumps
  std::string map;
  std::vector<std::string> side_files;
};

// clang-format off
inline Options options_of(CompareRequest& request) {
  Options options;
  add(options, Group::general, {
      {"reference", &request.reference, "REFERENCE",
       "The original model, a speech model's folder, or a dump of tensors",
       {.path = Path::read, .is_positional = true}},
      {"candidate", &request.candidate, "CANDIDATE",
       "Its quantized or converted version, or a dump. Optional with --run",
       {.path = Path::read, .is_positional = true}}});
  add_data(options, request.data);
  add_labels(options, request.data);
  add_target(options, Group::general, request.target,
             "Import and run the candidate as this chip would");
  add_task(options, request.task, request.main_outputs);
  add(options, Group::data, {
      {"state", &request.state, "OUT=IN", "Feed an output to an input of the next sample",
       {.label = "Carried state"}}});
  add(options, Group::images, {
      {"aipp", &request.data.aipp, "FILE", "The candidate's static AIPP configuration",
       {.path = Path::read, .label = "Ascend AIPP file"}}});
  add(options, Group::results, {
      {"impact", &request.impact, "",
       "Measure every layer's impact on all samples, and not just on a few",
       {.label = "Measure each layer's impact on all samples"}},
      {"inner-tensors", &request.inner_tensors, "",
       "In a transformer, give a row to each step of a bias, norm or GELU",
       {.label = "Show the steps of norms and GELUs"}}});
  add_diagnosis(options, request.diagnose);
  add_fusion(options, request.fusion);
  add(options, Group::dumps, {
      {"model", &request.model, "M.onnx", "The graph behind two dumps", {.path = Path::read}},
      {"map", &request.map, "FILE", "Pairs files with tensors, like the map.csv that -o writes",
       {.path = Path::read}}});
  add_side_files(options, Group::dumps, request.side_files);
  add(options, Group::msprobe, {
      {"golden_path", &request.reference, "PATH", "Or -gp. As REFERENCE",
       {.excludes = "reference", .not_in = kOnlyCommandLine}},
      {"target_path", &request.candidate, "PATH", "Or -tp. As CANDIDATE",
       {.excludes = "candidate", .not_in = kOnlyCommandLine}}});
  return options;
}
// clang-format on

}  // namespace quantscope::config
