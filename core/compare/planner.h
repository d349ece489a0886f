#pragma once

#include <memory>
#include <utility>

#include "core/compare/comparison.h"
#include "core/compare/plan.h"
#include "core/run/branch_finder.h"

namespace quantscope::compare {

/// The branches that a sample takes in the reference and in the candidate.
using Route = std::pair<Branches, Branches>;

/// From a sample of a comparison to the plan that runs it. The arguments must outlive it.
class Planner {
 public:
  Planner(const Comparison& comparison, const Host& host);

  /// `state` is by the name of the input that it is for.
  SampleInputs inputs_of(size_t index, const Sample& sample, const SampleOutputs& state) const;
  /// An If on which the models disagree stays closed: its branches have nothing to compare. The
  /// flag tells if there was one.
  std::pair<Route, bool> route_of(const SampleInputs& inputs) const;
  std::unique_ptr<Plan> plan(const Route& route, const SampleInputs& inputs,
                             bool joins_steps) const;

 private:
  const Comparison& setup_;
  const Host& host_;
  BranchFinder reference_branches_;
  BranchFinder candidate_branches_;
};

}  // namespace quantscope::compare
