#pragma once

#include <string>
#include <vector>

#include "core/config/shared_options.h"

namespace quantscope::config {

/// `quantscope transform`, with each flag as the user wrote it. Empty means not given.
struct TransformRequest {
  std::string source;  ///< a config, or with `passes` a model
  std::vector<std::string> passes;
  std::string output;  ///< overrules the config's
  DataOptions data;
};

// clang-format off
inline Options options_of(TransformRequest& request) {
  Options options;
  add(options, Group::general, {
      {"source", &request.source, "CONFIG|MODEL",
       "A ShapeShifter config in YAML or JSON, or with --pass a model",
       {.path = Path::read, .is_positional = true}},
      {"pass", &request.passes, "NAME[:KEY=VALUE]...", "A pass with its options, or a template",
       {.aliases = "--template", .needs = "source"}}});
  add(options, Group::results, {
      {"output", &request.output, "OUT.onnx",
       "The result. It overrules a config's output_model_path",
       {.path = Path::written, .aliases = "-o", .needs = "source"}}});
  add_data(options, request.data);
  return options;
}
// clang-format on

}  // namespace quantscope::config
