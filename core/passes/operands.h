#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/graph/graph_index.h"

// A node's settings, whichever way its opset has them.

namespace quantscope::passes {

std::optional<size_t> rank_of(const Graph& graph, const std::string& tensor);
/// Whether it is known, with all its sizes.
bool is_fixed(const Shape* shape);
/// An Identity, or a Cast to the type that its input has.
bool copies_its_input(const Node& node, const Graph& graph);

/// The value of a constant that has just one.
std::optional<double> scalar_of(const std::string& tensor, const GraphIndex& index);
/// From an attribute, or else from an operand. Empty if the node has neither, and nothing if the
/// operand is not constant.
std::optional<std::vector<int64_t>> integers_of(const Node& node, const char* attribute,
                                                size_t operand, const GraphIndex& index);

/// One for each output. Nothing if they are not constant and do not follow from a fixed size.
std::optional<std::vector<int64_t>> sizes_of_parts(const Node& split, const GraphIndex& index);

/// The axes that a Reduce node takes away, in order and counted from the end: −1 is the last.
/// Nothing if they are not constant, or if the input's rank is needed and not known.
std::optional<std::vector<int64_t>> reduced_axes(const Node& reduce, const GraphIndex& index);
bool keeps_axes(const Node& reduce);

struct Padding {
  std::vector<int64_t> pads;  ///< before each axis, and then after each
  bool adds_zeros = false;
  bool repeats_values = false;

  /// Whether it leaves the batch and the channels as they are.
  bool is_spatial() const;
};

/// Nothing for another node, or if its settings are not constant.
std::optional<Padding> padding_of(const Node& pad, const GraphIndex& index);

/// The Q that a DQ reads from, or null.
const Node* encoder_of(const Node& decoder, const GraphIndex& index);
/// Whether the two have the same constant scale and zero point.
bool are_inverses(const Node& encoder, const Node& decoder, const GraphIndex& index);

/// Lets nodes read the constants that exporters put behind an Identity.
void read_constants_directly(Graph& graph);

}  // namespace quantscope::passes
