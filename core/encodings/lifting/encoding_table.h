#pragma once

#include "core/encodings/encoding.h"
#include "core/graph/graph_index.h"

namespace quantscope::inline encodings {

/// The encoding of every tensor that holds integer codes under a constant scale.
ByName<Encoding> find_encodings(const GraphIndex& index);
/// Also of those that hold float8 or float4, which the runtime does not hand out as numbers.
ByName<Encoding> find_all_encodings(const GraphIndex& index);

/// A converter stores equal codes once, even if they are read under different scales. Each further
/// encoding gets a copy of them, so that a tensor has only one.
void separate_shared_codes(Graph& graph);

/// Whether it is a Cast that leaves the type as it is.
bool is_idle_cast(const Node& node, const Graph& graph);

}  // namespace quantscope::inline encodings
