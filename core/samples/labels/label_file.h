#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "core/base/files.h"

namespace quantscope::inline samples {

struct Label {
  std::string file;  ///< empty in a file of classes alone
  int64_t class_index = 0;
  size_t line = 0;
};

/// Lines of `file class` or of `class`, below any header; or an npy array of classes. Never empty.
std::vector<Label> read_label_file(const Files& files, const std::string& path);

}  // namespace quantscope::inline samples
