#pragma once

#include <string>
#include <vector>

#include "core/config/shared_options.h"

namespace quantscope::config {

/// `quantscope dump`, with each flag as the user wrote it.
struct DumpRequest {
  std::string model;
  std::string format = "npy";  ///< or "dnndk", "msprobe"
  DataOptions data;
  bool fusion = false;
  std::string target;
  uint64_t time = 0;  ///< now, in microseconds since 1970: msprobe's file names hold it
};

// clang-format off
inline Options options_of(DumpRequest& request) {
  Options options;
  add(options, Group::general, {
      {"model", &request.model, "MODEL", "An ONNX model, float or quantized",
       {.path = Path::read, .is_positional = true, .is_required = true,
        .aliases = "--model_path"}}});
  add_target(options, Group::general, request.target,
             "Import and run the model as this chip would");
  add(options, Group::results, {
      {"format", &request.format, "FORMAT", "npy, dnndk or msprobe", {.default_value = "npy"}}});
  add_data(options, request.data);
  add_fusion(options, request.fusion);
  return options;
}
// clang-format on

}  // namespace quantscope::config
