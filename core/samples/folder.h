#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/samples/data_file.h"
#include "core/samples/remarks.h"

namespace quantscope::inline samples {

/// A folder's images or its arrays, whichever it has more of, in natural order. Those of its
/// subfolders count too, at any depth, if they are the greater part. Never empty, and never the
/// smaller part of what may be samples: such a folder is refused.
std::vector<DataFile> files_in_folder(const Files& files, const std::string& folder,
                                      Remarks& remarks);

/// Whether a file or folder of this name is hidden, or was left by the system.
bool is_hidden_name(std::string_view name);

/// The innermost folder that holds all of the paths; empty if there is none.
std::string common_folder(std::span<const std::string> paths);

}  // namespace quantscope::inline samples
