#include "core/quantize/settings.h"

namespace quantscope::quantize {

Scheme scheme_for(const targets::Target& target, ElementType activations, ElementType weights) {
  const ElementType type = target.weights.grid_for(weights).type;
  return {target.activations.grid_for(activations),
          {type, is_signed_integer(type), target.weights.power_of_two},
          target.weights.granularity == targets::Granularity::tensor,
          &target};
}

}  // namespace quantscope::quantize
