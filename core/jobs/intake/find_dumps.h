#pragma once

#include <span>
#include <string>
#include <vector>

#include "core/base/files.h"

namespace quantscope::jobs {

struct FoundDump {
  std::string path;         ///< "." for files that are in no folder
  std::string description;  ///< "RKNN snapshot, 28 tensors"
  std::vector<std::string> files;
  /// One size of tensor in one folder, as a set of inputs would be.
  bool may_be_inputs = false;
  bool is_plain = false;  ///< in no vendor's layout
};

bool names_model(std::string_view path);
bool names_image(std::string_view path);
/// "map.csv", or "map (1).csv" after a second download. "mapping.csv" is a vendor's.
bool names_map(std::string_view path);

/// The dump at a path, of which `members` are the files. Throws InputError if it is none.
FoundDump dump_at(const Files& files, const std::string& path, std::vector<std::string> members);

/// The dumps in a heap of files that is listed oldest first: the likeliest reference, and then the
/// others by age. None if two models lie outside them, as arrays are then those models' inputs.
std::vector<FoundDump> find_dumps(const Files& files, std::span<const std::string> paths);

}  // namespace quantscope::jobs
