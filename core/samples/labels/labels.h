#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "core/base/files.h"
#include "core/samples/given_data.h"
#include "core/samples/remarks.h"
#include "core/samples/source.h"

namespace quantscope::inline samples {

struct SampleLabels {
  /// For each sample, the class of each row of its batch.
  std::vector<std::vector<int64_t>> classes;
  /// If they are places among sorted folder names, the number of those; otherwise 0.
  int64_t sorted_classes = 0;
};

/// Of the `used` samples of a source, which reads `data`. `path` is a file of labels, or a tree
/// with a folder for each class.
SampleLabels label_samples(const Files& files, const std::string& path, const GivenData& data,
                           const Source& source, std::span<const size_t> used, Remarks& remarks);

}  // namespace quantscope::inline samples
