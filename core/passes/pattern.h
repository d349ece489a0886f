#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/passes/rewriter.h"

namespace quantscope::passes {

/// A formula to look for in a graph. A name stands for one tensor wherever it appears, the operands
/// of Add, Mul and Max match in either order, and nodes that do nothing are looked through.
struct Pattern {
  /// Any tensor.
  Pattern(const char* tensor) : name(tensor) {}
  /// A constant with just this value, as near as float16 has it.
  Pattern(double value) : number(value) {}

  Pattern named(const char* tensor) const {
    Pattern copy = *this;
    copy.name = tensor;
    return copy;
  }

  std::string name;
  std::optional<double> number;
  std::string op_type;
  std::vector<Pattern> operands;
};

/// The result of an operator. Operands past these may be anything.
inline Pattern op(const char* op_type, std::initializer_list<Pattern> operands) {
  Pattern result("");
  result.op_type = op_type;
  result.operands = operands;
  return result;
}

struct Occurrence {
  ByName<std::string> tensors;  ///< by their names in the pattern
  /// One of its inner results that something else reads too, or empty.
  std::string exposed;

  bool has(const char* name) const { return tensors.contains(name); }
  const std::string& operator[](const char* name) const { return tensors.at(name); }
};

/// The first of the forms that ends in `root`. Each calls its main input "x", to which the numbers
/// in it must add no axis.
std::optional<Occurrence> match(std::span<const Pattern> forms, const Node& root,
                                const GraphIndex& index);
/// Likewise, but leaves one with an exposed result, as fusing it would compute that twice.
std::optional<Occurrence> match_to_fuse(std::span<const Pattern> forms, const Node& root,
                                        Rewriter& rewriter);

}  // namespace quantscope::passes
