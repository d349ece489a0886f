#include "core/samples/missing_values.h"

#include <algorithm>
#include <cmath>

#include "core/tensor/convert.h"

namespace quantscope::inline samples {

bool holds_nan(const Sample& sample) {
  return std::ranges::any_of(sample.inputs, [](const auto& input) {
    return is_float(input.second.type()) &&
           std::ranges::any_of(convert(input.second, ElementType::float32).template values<float>(),
                               [](float value) { return std::isnan(value); });
  });
}

}  // namespace quantscope::inline samples
