#pragma once

// Tells the user what is left outside the quantized `layers`.

#include "core/quantize/placement.h"
#include "core/samples/remarks.h"

namespace quantscope::quantize {

void note_float_operators(const Graph& graph, const std::vector<Layer>& layers, Remarks& remarks);

/// Of the nodes `kept` in float, those that their neighbours' quantizers enclose all the same.
void warn_of_enclosed_nodes(const Graph& graph, const std::vector<Layer>& layers,
                            const NameSet& kept, Remarks& remarks);

}  // namespace quantscope::quantize
