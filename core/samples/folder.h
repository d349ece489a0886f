#pragma once

#include <string>
#include <vector>

#include "core/samples/data_file.h"
#include "core/samples/remarks.h"

namespace quantscope {

/// A folder's images or its arrays, whichever it has more of, in name order. If it has neither,
/// those of its subfolders. Never empty.
std::vector<DataFile> files_in_folder(const Files& files, const std::string& folder,
                                      Remarks& remarks);

}  // namespace quantscope
