#pragma once

#include <memory>
#include <string>
#include <vector>

#include "core/base/host.h"
#include "core/graph/graph.h"
#include "core/samples/samples.h"

namespace quantscope::compare {

/// A graph within a node of the main graph: a Loop's or a Scan's body, or an If's branch.
struct NestedPlace {
  size_t node = 0;  ///< among the nodes that have such graphs
  std::string attribute;
};

/// Those that have quantizers or compute in float16, in graph order.
std::vector<NestedPlace> quantized_places(const Graph& graph);

/// The graphs that a reference and its candidate have in one place, as two models of their own.
/// What they read from outside becomes their inputs and constants.
class NestedPair {
 public:
  /// The two models must outlive it. Throws InputError if the reference has no such graph.
  NestedPair(const Model& reference, const Model& candidate, NestedPlace place);

  const Model& reference() const { return reference_; }
  const Model& candidate() const { return candidate_; }
  /// The reference's node that holds the graph.
  const Node& holder() const { return holder_; }

  /// What the reference's graph is fed on these samples: some of a loop's iterations, or a branch's
  /// inputs where it is taken. There may be none. Throws InputError if they cannot be recorded.
  std::unique_ptr<Samples> record(const Samples& samples, const Host& host) const;
  /// The whole candidate, with an edited `candidate()` in its place.
  Model in_whole(Model part) const;

 private:
  const Model& whole_reference_;
  const Model& whole_candidate_;
  NestedPlace place_;
  const Node& holder_;
  Model reference_;
  Model candidate_;
};

}  // namespace quantscope::compare
