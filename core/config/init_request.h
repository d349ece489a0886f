#pragma once

#include <string>
#include <vector>

#include "core/config/shared_options.h"

namespace quantscope::config {

/// `quantscope init`. Its paths are absolute, so that the project runs from anywhere.
struct InitRequest {
  std::string model;
  std::string folder;
  std::string program;  ///< the one that the demo script calls
  std::string current_folder;
  std::string mode = "int8";      ///< or "dynq", "fp16"
  std::vector<std::string> data;  ///< as --data, to fill the lists
  std::string normalize;          ///< for all image inputs
};

// clang-format off
inline Options options_of(InitRequest& request) {
  Options options;
  add(options, Group::general, {
      {"model", &request.model, "MODEL", "A float ONNX model",
       {.path = Path::read, .is_positional = true, .is_required = true, .aliases = "--model"}},
      {"mode", &request.mode, "MODE", "int8, dynq or fp16", {.default_value = "int8"}},
      {"data", &request.data, "[INPUT=]PATH", "Files for the lists of samples, or INPUT=NUMBER",
       {.path = Path::read}},
      {"normalize", &request.normalize, "NAME",
       "imagenet, unit, signed or none. Needed for images, unless the model shows it"}});
  return options;
}
// clang-format on

}  // namespace quantscope::config
