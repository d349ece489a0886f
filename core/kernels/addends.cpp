// Each operand becomes (code − zero point) · scale / step, with step = the coarsest scale / 2^bits,
// so that the operands can be added as integers. Each must have one scale.

#include "core/kernels/addends.h"

#include <algorithm>
#include <cmath>

namespace quantscope::kernels {
namespace {

double common_step(const IntegerLayer& layer, const Arithmetic& arithmetic, int bits) {
  double coarsest = 0;
  for (const Operand& operand : layer.operands) coarsest = std::max(coarsest, operand.scale());
  // A multiplier has to be under 1, which takes a bit.
  return std::ldexp(coarsest, (arithmetic.rescales_addends ? 1 : 0) - bits);
}

}  // namespace

Addends::Addends(const IntegerLayer& layer, const Arithmetic& arithmetic, int bits)
    : output_(layer, arithmetic, common_step(layer, arithmetic, bits)) {
  for (const Operand& operand : layer.operands) {
    const double factor = operand.scale() / common_step(layer, arithmetic, bits);
    if (output_.is_float || !arithmetic.rescales_addends) {
      factors_.push_back(output_.is_float ? factor : std::round(factor));
    } else {
      factors_.push_back(std::ldexp(1.0, bits));
      rescalers_.emplace_back(std::ldexp(factor, -bits), arithmetic, false);
    }
  }
}

void Addends::align(size_t operand, std::span<double> values) const {
  const double factor = factors_[operand];
  for (double& value : values) value *= factor;
  if (rescalers_.empty()) return;
  const Rescaler rescaler = rescalers_[operand];
  for (double& value : values) value = static_cast<double>(rescaler(static_cast<int64_t>(value)));
}

}  // namespace quantscope::kernels
