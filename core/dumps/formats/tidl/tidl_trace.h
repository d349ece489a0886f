#pragma once

#include <optional>
#include <vector>

#include "core/dumps/formats/reader.h"

namespace quantscope::dumps {

/// The rows of a tensor that one core computed; all of them, if there is one core.
struct TraceBand {
  Shape shape;
  DumpFile* codes = nullptr;
  DumpFile* floats = nullptr;
};

/// One tensor from its bands, top first: the codes if they can be read, and else the floats. Files
/// that it cannot use go to `skipped`.
std::optional<DumpTensor> join_trace(const std::vector<TraceBand>& bands,
                                     std::vector<SkippedFile>& skipped);

}  // namespace quantscope::dumps
