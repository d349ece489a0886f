#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/encodings/encoding.h"
#include "core/encodings/lifting/lifted_nodes.h"
#include "core/graph/graph.h"

namespace quantscope::inline encodings {

/// How a model holds one tensor of its float graph.
struct Stored {
  /// What to call it: an activation as its readers see it, a weight as the file names it.
  std::string name;
  /// The tensor of the model to look at: the codes if there are any, as they are the smallest.
  std::string tap;
  std::optional<Encoding> encoding;  ///< of the codes in `tap`
  /// The type of its codes, or the float type of under 32 bits that it passes through.
  std::optional<ElementType> narrowed_to;
  /// For an activation, the nodes that lead from its writer to `name`.
  std::vector<Node> quantizer;
};

/// A model in any form as the float graph that it stands for, and a table beside it. No weight is
/// decoded: `Weights` reads one, and `decode_model` all.
struct Lifted {
  /// Without quantizers and constant subgraphs, and with float operators for quantized ones. An
  /// activation goes by the name of the tensor that its node writes; a weight by that of the tensor
  /// that its node reads, and has a type here but no value.
  Graph graph;
  ByName<Stored> stored;          ///< for every tensor of `graph`
  ByName<Encoding> encodings;     ///< for every tensor of the model that holds codes
  std::vector<LiftedNode> nodes;  ///< for each node of the model
};

/// `graph.types` should hold what inference can find.
Lifted lift(const Graph& graph);

/// The numbers that a tensor of the model stands for. Throws RuntimeError if its scales do not fit.
Tensor decoded(const Lifted& lifted, const std::string& name, const Tensor& tensor);

}  // namespace quantscope::inline encodings
