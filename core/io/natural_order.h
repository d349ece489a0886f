#pragma once

#include <string_view>

namespace quantscope::inline io {

/// Compares names as people count: "a2" comes before "a10".
struct NaturalOrder {
  bool operator()(std::string_view a, std::string_view b) const;
};

}  // namespace quantscope::inline io
