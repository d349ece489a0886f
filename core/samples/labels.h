#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "core/base/files.h"
#include "core/samples/remarks.h"
#include "core/samples/source.h"

namespace quantscope {

/// For each of the source's first `samples` samples, the class of each row of its batch.
std::vector<std::vector<int64_t>> label_samples(const Files& files, const std::string& path,
                                                const Source& source, size_t samples,
                                                Remarks& remarks);

}  // namespace quantscope
