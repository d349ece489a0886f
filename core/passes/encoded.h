#pragma once

#include "core/encodings/encodings.h"
#include "core/passes/pass.h"

namespace quantscope::passes {

/// A model's float graph and its table of encodings, while a pass edits them.
struct EncodedContext {
  EncodedModel& encoded;
  const PassContext& context;  ///< with the model as it was

  Graph& graph() const { return encoded.model.graph; }
  /// Null for a tensor in float.
  Encoding* find(const std::string& tensor) const;
  /// Of a constant operand that has one. If other nodes read the constant, the node gets a copy.
  Encoding& own_encoding(Node& node, size_t operand) const;
};

/// A lifted graph has such a node for a quantizer that only some of a tensor's readers have.
inline bool holds_a_quantizer(const Node& node) { return node.is("Identity") && node.name.empty(); }

/// Lifts the model, and writes it anew if `edit` changed something. Constants keep their values,
/// and get the codes that are nearest to them.
Rewrite on_encodings(std::function<void(const EncodedContext&)> edit);

}  // namespace quantscope::passes
