#pragma once

#include <algorithm>
#include <vector>

namespace quantscope::inline stats {

/// For an even number of values, the larger of the two in the middle. 0 if there are none.
template <typename T = double>
T median_of(std::vector<T> values) {
  if (values.empty()) return 0;
  const auto middle = values.begin() + std::ssize(values) / 2;
  std::ranges::nth_element(values, middle);
  return *middle;
}

}  // namespace quantscope::inline stats
