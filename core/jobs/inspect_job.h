#pragma once

#include <span>
#include <string>
#include <vector>

#include "core/base/files.h"
#include "core/report/outline.h"

namespace quantscope::jobs {

/// What a path holds, for people and for scripts.
struct Inspection {
  std::vector<report::outline::Section> sections;  ///< the first one's title says what it is
  std::string json;
};

/// `quantscope inspect`: a model, a dump, a bundle or images. It runs nothing. Throws InputError if
/// the path is none of these.
Inspection run_inspect(const Files& files, const std::string& path,
                       std::span<const std::string> side_files);

}  // namespace quantscope::jobs
