#pragma once

#include <algorithm>
#include <string>

#include "core/base/files.h"

namespace quantscope::inline io {

/// A path from a config, which may have been written on Windows.
inline std::string saved_path(std::string path, const Files& files) {
  if (files.kind(path) == PathKind::missing) std::ranges::replace(path, '\\', '/');
  return path;
}

}  // namespace quantscope::inline io
