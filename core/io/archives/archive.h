#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/error.h"
#include "core/io/views.h"

namespace quantscope::inline io {

struct ArchiveMember {
  std::string path;  ///< as the archive spells it
  /// Unpacks only what is read. Throws InputError if the member is not whole.
  FileOpener open;
};

/// What can be saved of an archive, which may be far larger than memory.
struct Archive {
  std::vector<ArchiveMember> members;  ///< files only, each path once
  std::string damage;                  ///< why members may be missing; empty if none are
};

/// Whether it starts like a zip, tar or gzip file.
bool is_archive(const File& file);
/// Of a zip, tar or tar.gz file. `name` is what errors call it.
Archive list_archive(const FileOpener& open, const std::string& name);

InputError damaged_archive(std::string_view name, const std::string& detail);

}  // namespace quantscope::inline io
