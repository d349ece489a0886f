#pragma once

#include <string>

#include "core/base/files.h"

namespace quantscope::jobs {

/// Throws InputError if there is a file at `path` that is no page of Quantscope's.
void refuse_foreign_page(const Files& files, const std::string& path);

/// What `quantscope page --json` prints.
std::string page_json(const std::string& path);

}  // namespace quantscope::jobs
