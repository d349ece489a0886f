#include "core/targets/target.h"

#include <algorithm>
#include <tuple>

namespace quantscope::targets {

bool CodeRules::has(ElementType type) const {
  return types.empty() || std::ranges::count(types, type) > 0;
}

Grid CodeRules::grid_for(ElementType wish) const {
  const auto distance = [&](ElementType type) {
    const int spare_bits = bits_of(type) - bits_of(wish);
    return std::tuple(spare_bits < 0, std::abs(spare_bits),
                      is_signed_integer(type) != (symmetric || is_signed_integer(wish)));
  };
  const ElementType type = types.empty() ? (symmetric ? integer_type(true, bits_of(wish)) : wish)
                                         : std::ranges::min(types, {}, distance);
  return {type, symmetric, power_of_two, symmetric && has(integer_type(false, bits_of(type)))};
}

}  // namespace quantscope::targets
