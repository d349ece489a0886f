#pragma once

#include <string>
#include <vector>

#include "core/base/files.h"
#include "core/config/init_request.h"
#include "core/io/archives/zip.h"

namespace quantscope::jobs {

inline constexpr std::string_view kListFolder = "calib_data";
inline constexpr std::string_view kOutputFolder = "output";
inline constexpr std::string_view kDemoScript = "demo.sh";

/// The files of a starter project, by their paths within its folder. Throws InputError.
std::vector<NamedBytes> run_init(const config::InitRequest& request, const Files& files);
/// What `--json` prints of them.
std::string to_json(const std::vector<NamedBytes>& project);

}  // namespace quantscope::jobs
