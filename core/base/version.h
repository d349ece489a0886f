#pragma once

#include <string_view>

namespace quantscope {

std::string_view version();

}  // namespace quantscope
