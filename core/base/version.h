#pragma once

#include <string_view>

namespace quantscope::inline base {

std::string_view version();

}  // namespace quantscope::inline base
