#pragma once

#include <optional>
#include <vector>

#include "core/encodings/writing/constant_writer.h"

namespace quantscope::inline encodings {

/// Writes the operators that read their weights' codes themselves: dynamic and packed ones, and a
/// Gather from a table with a scale for each feature.
class OperatorWriter {
 public:
  OperatorWriter(ConstantWriter& constants, const Encodings& encodings)
      : constants_(constants), encodings_(encodings) {}

  /// The nodes that take a float node's place, of which the last has its results. None if it is to
  /// read its weights through a DequantizeLinear.
  std::vector<Node> nodes_for(const Node& node);

 private:
  const Coded& dynamic_codes_of(const std::string& input, std::vector<Node>& nodes);
  std::vector<Node> product(const Node& node);
  std::vector<Node> attention(const Node& node);
  Node recurrent(Node node);
  Node embedding(Node node);
  bool can_gather_codes(const Node& gather, const Encoding& table) const;
  std::vector<Node> gathered_codes(Node gather);
  std::optional<std::string> same_bytes_as(const Tensor& value, const std::string& wish,
                                           std::vector<Node>& nodes);
  std::vector<Node> packed(const Node& node, size_t operand);

  ConstantWriter& constants_;
  const Encodings& encodings_;
  ByName<Coded> dynamic_;  ///< by the tensor that they are of
  ByName<Node> packed_;    ///< by weight, without the other operand and the results
  TensorMap table_parts_;  ///< the codes, scales and zero points of packed tables
};

}  // namespace quantscope::inline encodings
