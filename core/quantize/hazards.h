#pragma once

#include "core/encodings/encodings.h"
#include "core/quantize/layout.h"
#include "core/samples/remarks.h"

// What in a model or its data would spoil a quantization, and how the user hears of it.

namespace quantscope::quantize {

/// Whether a float32 constant holds no NaN and no infinity.
bool is_finite(const Tensor& constant);

/// Less those that must stay in float: they have a mask among their values or a constant that is
/// not finite, or an activation without statistics.
std::vector<Layer> without_hazards(std::vector<Layer> layers, const Graph& graph,
                                   const calibrate::Statistics& statistics, bool warns_of_masks,
                                   Remarks& remarks);

/// Too few samples, values that are not finite, and tensors or channels that were always 0.
void report_on_data(const QuantLayout& layout, const Graph& graph,
                    const calibrate::Statistics& statistics, Remarks& remarks);

/// Warns if the held-out samples widened ranges much, as more samples then would too.
void report_unsettled_ranges(const QuantLayout& layout, const Encodings& without_held_out,
                             const Encodings& with_all, Remarks& remarks);

/// Names the tensors that are clipped where their readers saturate, so that their low SQNR is
/// not taken for a fault.
void report_harmless_clipping(const QuantLayout& layout, const calibrate::Statistics& statistics,
                              const Encodings& encodings, Remarks& remarks);

/// Warns of the layers inside If, Loop and Scan nodes, which stay as they are.
void report_subgraphs(const Graph& graph, Remarks& remarks);

}  // namespace quantscope::quantize
