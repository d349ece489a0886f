#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "core/jobs/xslim_config.h"

namespace quantscope {

/// Has the user's Python call the input's function, batch by batch, and save the results in a new
/// `folder` as npy files. Returns where. Throws InputError.
std::filesystem::path preprocess_in_python(const jobs::ScriptedInput& input,
                                           const std::optional<std::string>& python,
                                           const std::filesystem::path& folder);

}  // namespace quantscope
