#pragma once

#include <map>
#include <optional>
#include <set>
#include <vector>

#include "core/dumps/match/named_files.h"

namespace quantscope::dumps {

/// How a file that fits one step fares at the steps to come.
struct Contest {
  std::optional<size_t> winner;  ///< that it fits clearly better
  /// That it fits as well, and that has no other file. A device fuses a node into the one before
  /// it, so the later step comes first.
  std::optional<size_t> unserved;
};

/// The later steps that may have a better claim to a file than the one at which a walk stands: a
/// Conv's values fit the file of its Relu, and those of a sum may fit the next sum's.
class Lookahead {
 public:
  /// `values` were computed for the walk's present step. All else must outlive this.
  Lookahead(Pairing& pairing, const std::vector<Expected>& survey, const NamedFiles& names,
            Walk& walk, Tensor values);

  Contest contest(const Match& match);

 private:
  bool may_share(size_t later, const Match& match) const;
  bool needs_file(size_t later, const Match& match, std::set<size_t>& taken);
  /// If the present step has these values, and those between have no file.
  std::vector<Expected> foresee(const std::vector<size_t>& later, const Tensor& values);
  void look_ahead(std::vector<size_t> later);

  Pairing& pairing_;
  const SteppedModel& model_;
  const std::vector<Expected>& survey_;
  const NamedFiles& names_;
  Walk& walk_;
  size_t step_;
  Tensor values_;
  std::map<size_t, Expected> ahead_;  ///< foreseen from `values_`
};

}  // namespace quantscope::dumps
