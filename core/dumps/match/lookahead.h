#pragma once

#include <map>
#include <optional>
#include <set>
#include <vector>

#include "core/dumps/match/named_files.h"

namespace quantscope::dumps {

/// How well a file that fits one step fits the later steps.
struct LookaheadResult {
  std::optional<size_t> better_step;  ///< a later step that the file fits clearly better
  /// A later step that the file fits equally well, and that has no other file. It is preferred,
  /// because a device fuses a node into the one before it and dumps only the result.
  std::optional<size_t> step_without_file;
};

/// Checks whether a file belongs to a later step than the walk's present one: a Conv's values fit
/// the file of its Relu, and those of a sum may fit the next sum's.
class Lookahead {
 public:
  /// `values` were computed for the walk's present step. All else must outlive this.
  Lookahead(Pairing& pairing, const std::vector<Expected>& reference_run, const NamedFiles& names,
            Walk& walk, Tensor values);

  LookaheadResult check(const Match& match);

 private:
  bool may_share(size_t later, const Match& match) const;
  bool needs_file(size_t later, const Match& match, std::set<size_t>& taken);
  /// The values of `later`, if the present step has `values` and those between have no file.
  std::vector<Expected> predict(const std::vector<size_t>& later, const Tensor& values);
  void look_ahead(std::vector<size_t> later);

  Pairing& pairing_;
  const SteppedModel& model_;
  const std::vector<Expected>& reference_run_;
  const NamedFiles& names_;
  Walk& walk_;
  size_t step_;
  Tensor values_;
  std::map<size_t, Expected> ahead_;  ///< predicted from `values_`
};

}  // namespace quantscope::dumps
