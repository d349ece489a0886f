#pragma once

#include <memory>
#include <string>

#include "core/io/archives/archive.h"

namespace quantscope::inline io {

/// Without compression.
bool is_tar(const File& file);

/// Of a tar file of any dialect, plain or in gzip. The latter is inflated once to find its members,
/// and refused if it fails its checksum, which does not tell which of them are wrong.
Archive list_tar(std::shared_ptr<const File> file, const std::string& name);

}  // namespace quantscope::inline io
