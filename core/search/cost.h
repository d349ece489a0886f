#pragma once

#include "core/analysis/diagnosis.h"
#include "core/base/runtime.h"
#include "core/encodings/encodings.h"
#include "core/graph/graph_index.h"

namespace quantscope::search {

/// The multiply-adds of each convolution and matrix product for these inputs, by its output.
ByName<double> multiply_adds(Model model, const TensorMap& inputs);

/// The tensor whose codes a node gets for an operand: it, or what was merely moved to it.
std::string coded_source(std::string operand, const GraphIndex& index, const Encodings& encodings);

/// Of its constants as they are stored, with those of the graphs within it.
uint64_t weight_bytes(const Graph& whole);

/// All but the latency, of the main graph.
Cost cost_of(const EncodedModel& model, const TensorMap& inputs);

/// The fastest of a few runs on one thread, with the runtime's own fusions. Nothing if it fails.
std::optional<double> latency_ms(const Model& model, const TensorMap& inputs,
                                 const Runtime& runtime);

}  // namespace quantscope::search
