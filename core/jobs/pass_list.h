#pragma once

#include <string>
#include <vector>

#include "core/report/outline.h"

// The catalogue of `transform --list`.

namespace quantscope::jobs {

std::vector<report::outline::Section> pass_list();
std::string pass_list_json();

}  // namespace quantscope::jobs
