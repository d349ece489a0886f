#pragma once

#include <memory>
#include <string>
#include <vector>

#include "core/base/host.h"
#include "core/graph/nested.h"
#include "core/samples/samples.h"

namespace quantscope::compare {

/// The graphs that a reference and its candidate have in one place, as two models of their own.
/// What they read from outside becomes their inputs and constants.
class NestedPair {
 public:
  /// The two models must outlive it. Throws InputError if the reference has no such graph.
  NestedPair(const Model& reference, const Model& candidate, std::span<const NestedPlace> path);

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
  /// `samples` fit the graph around this one.
  std::unique_ptr<Samples> record_here(const Samples& samples, const Host& host) const;

  std::unique_ptr<const NestedPair> outer_;  ///< null if that is the main graph
  const Model& whole_reference_;
  const Model& whole_candidate_;
  NestedPlace place_;
  const Node& holder_;
  Model reference_;
  Model candidate_;
};

}  // namespace quantscope::compare
