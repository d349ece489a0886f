#pragma once

#include <gmock/gmock.h>

#include <string>

#include "core/targets/import.h"
#include "core/targets/target_file.h"
#include "tests/support/memory_files.h"
#include "tests/support/onnx_text.h"

namespace quantscope::targets {

inline Target builtin(const std::string& name) { return load_target(name, MemoryFiles()); }

inline Target from_json(const std::string& text) {
  MemoryFiles files;
  files.add("chip.json", text);
  return load_target("chip.json", files);
}

inline Encoding int8_at(float scale, float zero_point = 0) {
  return {ElementType::int8, {scale}, {zero_point}};
}

/// y = Conv(x, w, b) with two input channels and one output channel, and perhaps a ReLU6.
inline EncodedModel convolution(const std::string& weights, const std::string& bias,
                                ByName<Encoding> encodings, bool has_relu6 = false) {
  const std::string text =
      "g (float[1,2,1,1] x) => (float[1,1,1,1] y) <float[1,2,1,1] w = {" + weights +
      "}, float[1] b = {" + bias + "}, float low = {0}, float high = {6}> {" +
      (has_relu6 ? "sum = Conv(x, w, b) y = Clip(sum, low, high)" : "y = Conv(x, w, b)") + "}";
  return {typed_model_of(text), {std::move(encodings)}};
}

inline const Encoding& encoding_of(const Imported& imported, const std::string& tensor) {
  return imported.model.encodings.tensors.at(tensor);
}

inline std::vector<float> values_of(const Imported& imported, const std::string& constant) {
  const auto values = imported.model.model.graph.constants.at(constant).values<float>();
  return {values.begin(), values.end()};
}

}  // namespace quantscope::targets
