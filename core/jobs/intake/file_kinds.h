#pragma once

#include <string>
#include <string_view>

namespace quantscope::jobs {

/// For a file that has no role: what it is, as far as its name tells, and what to give instead.
std::string advice_on(std::string_view path);

}  // namespace quantscope::jobs
