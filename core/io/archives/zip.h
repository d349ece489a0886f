#pragma once

#include <memory>
#include <string>
#include <vector>

#include "core/base/files.h"
#include "core/io/archives/archive.h"

namespace quantscope::inline io {

/// A file that is held whole in memory, on its way into an archive or to the host.
struct NamedBytes {
  std::string name;
  std::string bytes;
};

/// Deflated, and without time stamps: the same entries give the same bytes.
std::string write_zip(const std::vector<NamedBytes>& entries);

/// The files inside a zip archive, which is read as they are opened. `name` is what errors call it.
/// The top folder is "". Opening a file verifies its checksum; a stored file is then read in place,
/// and a deflated one is held in memory.
std::unique_ptr<Files> open_zip(std::shared_ptr<const File> archive, std::string name);

bool is_zip(const File& file);
/// Unlike `open_zip`, it saves what it can of an archive that was cut short, and verifies a
/// member's checksum only once all of it has been read. The archive is opened anew for each
/// member, so that thousands of listings can be kept.
Archive list_zip(const FileOpener& open, const std::string& name);

}  // namespace quantscope::inline io
