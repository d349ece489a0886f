// mean = sum · k / 2^n, where the fraction k / 2^n replaces 1 / count. Each chip chooses it in its
// own way, and it need not be exact: a DPU takes 7 / 64 for a 3×3 window.

#include "core/kernels/averaging.h"

#include <bit>
#include <cmath>
#include <map>

namespace quantscope::kernels {
namespace {

/// For a larger window, 1 / count has little or no precision in 12 bits, so the CPU takes the mean.
constexpr int64_t kLargestTidlWindow = 1024;

/// The side of a square window in two dimensions, or else 0.
int64_t side_of(const Node& pool) {
  const auto kernel = pool.get<std::vector<int64_t>>("kernel_shape", {});
  return kernel.size() == 2 && kernel[0] == kernel[1] ? kernel[0] : 0;
}

Fraction dpu_fraction(int64_t side, int64_t count) {
  static const std::map<int64_t, Fraction> kBySide = {
      {3, {7, 6}}, {5, {10, 8}}, {6, {7, 8}}, {7, {21, 10}}, {14, {21, 12}}};
  if (side * side == count && kBySide.contains(side)) return kBySide.at(side);
  const double exact = 1 / static_cast<double>(count);
  Fraction best;
  for (int shift = 0; shift <= 6 + std::bit_width(static_cast<uint64_t>(count - 1)); ++shift) {
    const Fraction fraction{std::llrint(std::ldexp(exact, shift)), shift};
    if (std::abs(fraction.value() - exact) < std::abs(best.value() - exact)) best = fraction;
  }
  return best;
}

/// TFLite's MEAN divides its multiplier, after making room for the quotient's digits.
Fraction tflite_mean_fraction(double ratio, int64_t count) {
  constexpr int kBits = 31;
  const Fraction whole = Fraction::nearest(ratio, kBits, 2 * kBits);
  const int room = std::min<int>(
      {std::bit_width(static_cast<uint64_t>(count)) - 1, 32, 2 * kBits - whole.shift});
  return {(whole.multiplier << room) / count, whole.shift + room};
}

}  // namespace

Fraction mean_fraction(Averaging averaging, const Node& pool, int64_t count, bool is_wide) {
  const int64_t side = side_of(pool);
  if (averaging == Averaging::dpu) return dpu_fraction(side, count);
  const bool is_small = !is_wide && (side == 2 || side == 3) &&
                        pool.get<std::vector<int64_t>>("strides", {}) == std::vector<int64_t>{2, 2};
  const int shift = is_small ? 8 : 12;
  return {std::llround(std::ldexp(1 / static_cast<double>(count), shift)), shift};
}

Mean::Mean(const IntegerLayer& layer, const Node& pool, const Arithmetic& arithmetic, int64_t count)
    : stage_(layer, arithmetic, layer.operands[0].scale() / static_cast<double>(count)),
      zero_point_(layer.operands[0].zero_point()) {
  const double scale = layer.operands[0].scale();
  if (arithmetic.averaging == Averaging::multiplier) return;
  if (arithmetic.averaging != Averaging::tflite) {
    const Fraction fraction = mean_fraction(arithmetic.averaging, pool, count, layer.is_wide());
    const bool is_on_cpu = arithmetic.averaging == Averaging::tidl && count > kLargestTidlWindow;
    factor_ = is_on_cpu ? std::ldexp(1 / static_cast<double>(count), fraction.shift)
                        : static_cast<double>(fraction.multiplier);
    stage_ = OutputStage(layer, arithmetic, std::ldexp(scale, -fraction.shift));
  } else if (pool.is("AveragePool")) {
    divisor_ = static_cast<double>(count);
    stage_ = OutputStage(layer, arithmetic, scale);
  } else {
    stage_.rescaler =
        Rescaler(tflite_mean_fraction(scale / layer.result.scales[0], count), arithmetic);
  }
}

void Mean::write(std::span<double> sums, Tensor& codes, size_t offset) const {
  for (double& sum : sums) {
    sum = divisor_ > 0 ? std::round((sum + zero_point_ * divisor_) / divisor_) - zero_point_
                       : std::nearbyint(sum * factor_);
  }
  stage_.write(sums, codes, offset);
}

}  // namespace quantscope::kernels
