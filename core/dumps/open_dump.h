#pragma once

#include <span>
#include <string>

#include "core/base/files.h"
#include "core/dumps/dump.h"

namespace quantscope::dumps {

/// Whether the path is a folder, an archive or a file of tensors, as opposed to a model.
bool is_dump(const Files& files, const std::string& path);

/// Lists a dump's tensors and reads none. `side_files` are maps and scales that lie elsewhere, or
/// folders that hold them. Throws InputError if there is no tensor, or if a side file is of no
/// known kind. `files` must outlive the result.
Dump open_dump(const Files& files, const std::string& path,
               std::span<const std::string> side_files = {});

}  // namespace quantscope::dumps
