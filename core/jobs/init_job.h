#pragma once

#include <string>
#include <vector>

#include "core/base/files.h"
#include "core/io/zip.h"

namespace quantscope::jobs {

/// `quantscope init`. Its paths are absolute, so that the project runs from anywhere.
struct InitRequest {
  std::string model;
  std::string folder;
  std::string program;  ///< the one that the demo script calls
  std::string current_folder;
  std::string mode = "int8";      ///< or "dynq", "fp16"
  std::vector<std::string> data;  ///< as --data, to fill the lists
  std::string normalize;          ///< for all image inputs
};

inline constexpr std::string_view kListFolder = "calib_data";
inline constexpr std::string_view kOutputFolder = "output";
inline constexpr std::string_view kDemoScript = "demo.sh";

/// The files of a starter project, by their paths within its folder. Throws InputError.
std::vector<NamedBytes> run_init(const InitRequest& request, const Files& files);
/// What `--json` prints of them.
std::string to_json(const std::vector<NamedBytes>& project);

}  // namespace quantscope::jobs
