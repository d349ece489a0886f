#pragma once

#include <string>
#include <vector>

#include "core/base/files.h"
#include "core/targets/target.h"

namespace quantscope::targets {

inline constexpr std::string_view kStandardTarget = "onnx";

std::vector<std::string> builtin_target_names();

/// Whether a JSON file looks like a target, valid or not. Throws InputError.
bool holds_target(const File& file, const std::string& path);

/// A built-in target by its name, or one from a JSON file. Throws InputError.
Target load_target(const std::string& name_or_path, const Files& files);

}  // namespace quantscope::targets
