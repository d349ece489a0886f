#pragma once

#include <string>
#include <vector>

#include "core/dumps/formats/reader.h"

namespace quantscope::dumps {

/// The files of a folder, an archive or a single file, and those near it; no side files yet. A
/// folder with one archive and a few inputs has the files of both. What
/// cannot be listed is added to `skipped`.
DumpListing list_dump_files(const Files& files, const std::string& path,
                            std::vector<SkippedFile>& skipped);

/// The file itself, or those at any depth in the folder, under paths that start with `path`.
std::vector<DumpFile> gather_side_files(const Files& files, const std::string& path);

}  // namespace quantscope::dumps
