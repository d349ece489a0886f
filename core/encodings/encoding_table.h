#pragma once

#include "core/encodings/encoding.h"
#include "core/graph/graph_index.h"

namespace quantscope::inline encodings {

/// The encoding of every tensor that holds integer codes under a constant scale.
ByName<Encoding> find_encodings(const GraphIndex& index);

}  // namespace quantscope::inline encodings
