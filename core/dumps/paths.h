#pragma once

#include <cstddef>
#include <optional>
#include <string_view>

namespace quantscope::dumps {

/// 3 for "Result_3" and the prefix "Result_"; nothing unless the name is the prefix and a number.
std::optional<size_t> number_after(std::string_view prefix, std::string_view name);

/// The path with its folders.
std::string_view without_extension(std::string_view path);

}  // namespace quantscope::dumps
