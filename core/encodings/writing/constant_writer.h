#pragma once

#include <string>
#include <vector>

#include "core/encodings/encodings.h"
#include "core/graph/edit.h"

namespace quantscope::inline encodings {

/// The operands of a DequantizeLinear.
struct Coded {
  std::string codes;
  std::string scale;
  std::string zero_point;
};

/// Adds the codes, scales and zero points of a table of encodings to a graph. New tensors are named
/// as ONNX Runtime's quantizer names them, which its debugging tools rely on.
class ConstantWriter {
 public:
  ConstantWriter(Graph& graph, const Encodings& encodings)
      : graph_(graph), encodings_(encodings), names_(graph), values_(graph.constants) {}

  std::string fresh(const std::string& wish) { return names_.fresh(wish); }
  std::string add(const std::string& wish, Tensor value);

  /// Null unless it is a constant with an encoding.
  const Encoding* encoding_of_weight(const std::string& name) const;
  /// Of a constant, before any was written.
  const Tensor& values_of(const std::string& name) const { return values_.at(name); }

  /// For a tensor whose codes have that name.
  Coded with_parameters(const std::string& tensor, std::string codes);
  /// Made once for all readers.
  const Coded& codes_of(const std::string& constant);
  /// Returns the name of the constant's codes. Those of a lifted weight keep its name, by which the
  /// user knows it.
  std::string add_codes(const std::string& constant, Tensor codes, bool was_lifted);

 private:
  Graph& graph_;
  const Encodings& encodings_;
  Names names_;
  TensorMap values_;
  ByName<Coded> written_;
};

}  // namespace quantscope::inline encodings
