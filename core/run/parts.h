// A part of a model is a model too, which a Runner runs. Every partial run gets its part here.

#pragma once

#include <span>
#include <string>

#include "core/graph/graph_index.h"

namespace quantscope::inline run {

/// What computes `outputs` from the `given` tensors. Those that it reads are its inputs, with the
/// types of their values, even if `whole` has them as constants. `index` is of `whole`.
Model part_of(const Model& whole, const GraphIndex& index, std::span<const std::string> outputs,
              const TensorMap& given);

/// Which tensors cross each place of a graph. A place is a node's position, and lies before it.
class Boundaries {
 public:
  /// What only constants lead to does not cross, but is computed where it is read, unless it is one
  /// of `kept`.
  explicit Boundaries(const Graph& graph, const NameSet& kept = {});

  /// The position of a tensor's last reader, or the graph's end for an output. Nothing for a
  /// tensor that does not cross.
  std::optional<size_t> last_read(const std::string& tensor) const;
  /// The part that takes a sample's `values` at some place to those at `end`. The model has the
  /// graph's nodes in their places. Sequences cannot cross, and are computed again where needed.
  Model part_up_to(size_t end, const Model& model, const GraphIndex& index,
                   const TensorMap& values) const;
  /// Adds the results of such a part to the values, and drops those that do not cross `end`.
  void advance(TensorMap& values, TensorMap results, size_t end) const;

 private:
  bool crosses(const std::string& tensor, size_t place) const;

  NameSet inputs_;
  ByName<size_t> last_read_;
};

}  // namespace quantscope::inline run
