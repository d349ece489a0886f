#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>

#include "core/base/files.h"

// Files that read from another file, and hold none of it.

namespace quantscope::inline io {

using FileOpener = std::function<std::shared_ptr<const File>()>;

struct ByteRange {
  uint64_t offset = 0;
  uint64_t size = 0;

  bool lies_within(const File& file) const {
    return offset <= file.size() && size <= file.size() - offset;
  }
};

/// The range must lie within `whole`. `head` may hold the slice's first bytes, if they are at hand
/// and would be slow to read again.
std::shared_ptr<const File> file_slice(std::shared_ptr<const File> whole, ByteRange range,
                                       std::string head = {});

/// The bytes that a text in base64, without line breaks, stands for. `name` is what errors call it.
std::shared_ptr<const File> base64_decoded(std::shared_ptr<const File> text, std::string name);

}  // namespace quantscope::inline io
