#pragma once

#include "core/graph/graph.h"

// On x86, ONNX Runtime turns an int8 Q/DQ pair into uint8 before it fuses, and only then finds an
// integer kernel. It leaves a pair alone once its codes are exposed. To run such a model as it is
// deployed, we turn the same pairs ourselves. That changes no number on any processor.

namespace quantscope::inline run {

/// The codes of the int8 pairs that lie between one writer and one reader.
NameSet lone_signed_pairs(const Graph& graph);

/// With those pairs in uint8. The int8 codes keep their names, on a side branch.
Model with_unsigned_pairs(Model model, const NameSet& codes);

}  // namespace quantscope::inline run
