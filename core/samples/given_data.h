#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "core/samples/data_file.h"
#include "core/samples/inputs.h"
#include "core/samples/remarks.h"

namespace quantscope::inline samples {

/// What --data gives one input: files, or the numbers written in the flag itself.
struct GivenData {
  std::vector<DataFile> files;       ///< all images or all arrays
  std::vector<std::string> origins;  ///< the folders, lists and files that the user named
  std::string numbers;

  bool has_images() const { return !files.empty() && files.front().kind() == FileKind::image; }
};

using GivenByInput = std::map<const InputSpec*, GivenData>;

/// Finds the files behind each --data flag and decides which input they feed. Inputs that get
/// nothing are left out. A path may lead into a zip file; see ZipsAsFolders.
GivenByInput find_given_data(const Files& files, Inputs inputs, std::span<const std::string> flags,
                             Remarks& remarks);

}  // namespace quantscope::inline samples
