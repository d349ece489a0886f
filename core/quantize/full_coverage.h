#pragma once

#include <string>
#include <vector>

#include "core/calibrate/statistics.h"
#include "core/encodings/grid.h"
#include "core/graph/layers.h"

// For a chip that computes nothing in float: codes for all that `place_quantizers` leaves out.

namespace quantscope::quantize {

/// The float32 activations that none of the layers reads, writes or has within it.
std::vector<std::string> uncovered_activations(const Graph& graph,
                                               const std::vector<Layer>& layers);

/// For those, and for the constants that nodes outside the layers compute with. The statistics must
/// have all activations.
ByName<Encoding> encodings_for_the_rest(const Graph& graph, const std::vector<Layer>& layers,
                                        const calibrate::Statistics& statistics, const Grid& grid);

}  // namespace quantscope::quantize
