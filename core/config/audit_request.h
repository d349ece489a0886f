#pragma once

#include <string>
#include <vector>

#include "core/config/shared_options.h"

namespace quantscope::config {

/// `quantscope audit`, with each flag as the user wrote it. Empty means not given.
struct AuditRequest {
  std::string model;
  std::string target;
  DataOptions data;
  std::string encodings;           ///< a side file to read
  std::string encodings_to_write;  ///< the path that it will have, like that of `fix`
  std::string fix;
  std::vector<std::string> wide;  ///< the layers to try in 16 bits
  bool random_inputs = false;     ///< `fix` may calibrate on inputs that have no data
};

// clang-format off
inline Options options_of(AuditRequest& request) {
  Options options;
  add(options, Group::general, {
      {"model", &request.model, "MODEL",
       "A Q/DQ or QOperator model, or a float one with --encodings",
       {.path = Path::read, .is_positional = true, .is_required = true}}});
  add_data(options, request.data);
  add_labels(options, request.data);
  add_target(options, Group::general, request.target, "The chip");
  add(options, Group::general, {
      {"fix", &request.fix, "OUT.onnx",
       "Write a model whose encodings the target keeps. With --data, it wins back accuracy too",
       {.choices = {{"fixed.onnx"}}, .path = Path::written,
        .label = "Write a model that the chip keeps as it is", .is_basic = true}},
      {"wide", &request.wide, "LAYER",
       "With --data: try this layer in 16 bits, in place of the costliest",
       {.label = "Try in 16 bits", .is_basic = true}},
      {"encodings", &request.encodings, "FILE",
       "Take encodings from TIDL's prototxt, AIMET's encodings, a TensorRT cache or a "
       "quant_info.json",
       {.path = Path::read}}});
  add_write_encodings(options, request.encodings_to_write);
  add_random_inputs(options, request.random_inputs);
  return options;
}
// clang-format on

}  // namespace quantscope::config
