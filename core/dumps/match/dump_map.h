#pragma once

#include <string>
#include <vector>

#include "core/analysis/analysis.h"
#include "core/base/files.h"
#include "core/dumps/dump.h"

namespace quantscope::dumps {

/// The user's own list of which file holds which tensor.
struct DumpMap {
  std::string path;
  std::vector<MapEntry> lines;
  std::vector<std::string> warnings;

  /// For each tensor of the sample, its line or null. A line may give a tensor's path or key, or
  /// the end of its path. Throws InputError for one that names none, or several.
  std::vector<const MapEntry*> lines_for(const Dump& dump, const DumpSample& sample) const;
};

/// A table whose header names its columns: file, tensor, and any of type, layout, scale and
/// zero_point. Without a header they are in that order. Throws InputError.
DumpMap read_dump_map(const Files& files, const std::string& path);

}  // namespace quantscope::dumps
