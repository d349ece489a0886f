// Which layers to give more precision first: those that take most noise away for what they cost.

#pragma once

#include <vector>

#include "core/search/context.h"

namespace quantscope::search {

struct UpgradeLimits {
  double most_wide_share = 1;  ///< of all multiply-adds
  bool ends_first = false;     ///< what spoils one slice of an output hardly shows in its noise
};

/// Ever larger sets of edits of one kind that adds cost, on top of `present`. Each is
/// expected to leave a dB less noise than the one before. The samples fit the pair.
std::vector<quantize::QuantPlan> plan_upgrades(quantize::EditKind kind,
                                               const quantize::QuantPlan& present,
                                               const UpgradeLimits& limits, SearchContext& search,
                                               const SampleSet& samples, const Host& host);

}  // namespace quantscope::search
