#pragma once

#include <string>
#include <vector>

#include "core/config/quantize_request.h"
#include "core/config/shared_options.h"

namespace quantscope::config {

/// `quantscope tune`, with each flag as the user wrote it.
struct TuneRequest {
  /// The models, the data and the target. Without `amend`, its scheme makes the model to start
  /// from.
  QuantizeRequest start;
  std::string goal;  ///< empty for a `fine` verdict
  std::string task = "auto";
  std::optional<double> seconds;
  std::optional<double> most_wide_share;
  std::vector<std::string> allow;  ///< "float", "dynamic" or "float16"
  bool redact = false;             ///< the config then has no paths and no preprocessing
};

// clang-format off
inline Options options_of(TuneRequest& request) {
  QuantizeRequest& start = request.start;
  Options options;
  add(options, Group::general, {
      {"model", &start.model, "FLOAT", "A float ONNX model",
       {.path = Path::read, .is_positional = true, .is_required = true}},
      {"quantized", &start.amend, "QUANTIZED", "Its quantized version, made by any tool",
       {.default_value = "quantize it", .path = Path::read, .is_positional = true}},
      {"goal", &request.goal, "EXPR",
       "Such as 'top1_agreement>=0.99', 'sqnr_db>=30' or 'accuracy_drop<=1'",
       {.default_value = "a fine verdict's figure", .label = "Goal", .is_basic = true}},
      {"time-budget", &request.seconds, "SECONDS",
       "End with the best so far after this long, as Ctrl-C does",
       {.label = "Time budget", .is_basic = true}},
      {"max-wide-share", &request.most_wide_share, "SHARE",
       "Of the multiply-adds, the most that may have over 8 bits. 0 changes no width at all",
       {.label = "Largest share over 8 bits", .is_basic = true}},
      {"allow", &request.allow, "FORMAT",
       "Leave static integers if they miss the goal: dynamic, float16, or float for single "
       "layers", {.label = "Other formats allowed", .is_basic = true}}});
  add(options, Group::results, {
      {"output", &start.output, "OUT.onnx",
       "The tuned model. Its config, curve, bundle and report go beside it",
       {.path = Path::written, .is_required = true, .aliases = "-o"}}});
  add_task(options, request.task, start.main_outputs);
  add_data(options, start.data);
  add_labels(options, start.data);
  add_random_inputs(options, start.random_inputs);
  add_scheme(options, start);
  add_fusion(options, start.fusion);
  return options;
}
// clang-format on

}  // namespace quantscope::config
