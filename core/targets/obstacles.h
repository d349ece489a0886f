#pragma once

#include <vector>

#include "core/analysis/analysis.h"
#include "core/encodings/encodings.h"
#include "core/targets/target.h"

namespace quantscope::targets {

/// Of an imported model: the nodes that the compiler rejects or leaves to the CPU, and the sums and
/// shifts that the chip cannot hold. The graph's types should hold what inference can find.
std::vector<Obstacle> find_obstacles(const EncodedModel& model, const Target& target);

}  // namespace quantscope::targets
