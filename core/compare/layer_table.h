#pragma once

#include <list>
#include <unordered_map>
#include <vector>

#include "core/compare/plan.h"

namespace quantscope::compare {

/// The rows of all plans of a comparison. A layer that several plans have, as one outside of any
/// branch, is one row.
class LayerTable {
 public:
  /// Returns the tally of each of the plan's rows.
  std::vector<metrics::LayerTally*> add(const Plan& plan);
  /// Measures the weights that no earlier plan had, on the host's workers.
  void add_weights(const Plan& plan, const Workers& workers);

  /// Writes the measurements of its rows.
  void save(Packer& packer);
  /// Reads those of later samples, for rows that it has too.
  void append_saved(Packer& packer);

  void report(Analysis& analysis) const;

 private:
  void add_unmatched(const std::vector<Unmatched>& entries);

  std::list<metrics::LayerTally> layers_;  ///< in graph order
  std::unordered_map<std::string, std::list<metrics::LayerTally>::iterator> by_tensor_;
  std::vector<WeightResult> weights_;
  NameSet weight_names_;
  std::vector<Unmatched> unmatched_;
  std::set<std::pair<Side, std::string>> unmatched_names_;
};

}  // namespace quantscope::compare
