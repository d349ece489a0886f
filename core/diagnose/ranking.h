#pragma once

#include <vector>

#include "core/analysis/diagnosis.h"

namespace quantscope::diagnose {

/// Free remedies first, by their gain. The others follow by their gain over their price, which is
/// the growth in size plus the growth in the share of wide multiply-adds. The latency plays no
/// part, as the order must not depend on the machine. All findings must have a proof and a cost.
void rank_by_gain_for_cost(std::vector<Finding>& findings);

}  // namespace quantscope::diagnose
