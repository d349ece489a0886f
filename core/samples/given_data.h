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
  std::vector<DataFile> files;       ///< all images, recordings, texts or arrays
  std::vector<std::string> origins;  ///< the folders, lists and files that the user named
  std::string numbers;
  std::optional<int64_t> most_samples;  ///< --samples

  bool has(FileKind kind) const { return !files.empty() && files.front().kind() == kind; }
  bool has_images() const { return has(FileKind::image); }
  /// A list that is among the files is the text itself.
  bool has_text() const { return has(FileKind::list); }
  /// For a note: "300 images", or "60 of the 300 images" if --samples keeps fewer.
  std::string counted_in_use(size_t count, size_t per_sample, std::string_view noun) const;
};

using GivenByInput = std::map<const InputSpec*, GivenData>;

/// Finds the files behind each --data flag and decides which input they feed. Inputs that get
/// nothing are left out. A path may lead into a zip file; see ZipsAsFolders.
GivenByInput find_given_data(const Files& files, Inputs inputs, std::span<const std::string> flags,
                             Remarks& remarks);

}  // namespace quantscope::inline samples
