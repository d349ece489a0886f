// code = clamp(round((sum + bias) · step / output scale) + zero point, lowest, highest)
//
// The step is that of the accumulator: for a product, the input's scale times the weight's. The
// limits include the layer's Relu or Clip. The output must have one scale.

#include "core/kernels/output_stage.h"

#include <cmath>

#include "core/kernels/loops.h"

namespace quantscope::kernels {
namespace {

/// In the accumulator's steps.
double bias_of(const IntegerLayer& layer, const Arithmetic& arithmetic, size_t channel,
               double step) {
  if (layer.bias.empty()) return 0;
  const size_t at = layer.bias.size() == 1 ? 0 : channel;
  // A file's scale is the accumulator's but for float rounding, which would move a large bias.
  constexpr double kSameScale = 1e-5;
  const double factor = layer.bias_scales[at] / step;
  if (std::abs(factor - 1) < kSameScale) return layer.bias[at];
  const double exact = layer.bias[at] * factor;
  if (arithmetic.multiplier_bits == 0) return exact;
  // A bias with a scale of its own is shifted into place.
  return layer.bias_scales[at] == 1 ? std::round(exact) : std::floor(exact);
}

}  // namespace

OutputStage::OutputStage(const IntegerLayer& layer, const Arithmetic& arithmetic, double step)
    : is_float(arithmetic.multiplier_bits == 0),
      ratio(step / layer.result.scales[0]),
      zero_point(static_cast<int32_t>(layer.result.zero_points[0])) {
  const auto code_of = [&](double value) {
    const double code =
        rounded(static_cast<float>(value) / layer.result.scales[0], arithmetic.quantizer_rounding);
    return static_cast<int32_t>(
        std::clamp(code + zero_point, lowest_of(layer.result.type), highest_of(layer.result.type)));
  };
  lowest = code_of(layer.clamp.min);
  highest = code_of(layer.clamp.max);
  if (is_float) return;
  if (layer.negative_slope != 1) {
    positive_factor = int64_t{1} << arithmetic.leaky_slope_bits;
    negative_factor = std::llround(std::ldexp(layer.negative_slope, arithmetic.leaky_slope_bits));
  }
  rescaler = Rescaler(ratio / static_cast<double>(positive_factor), arithmetic, false);
}

void OutputStage::write(std::span<const double> sums, Tensor& codes, size_t offset) const {
  requantize(*this, sums, codes, offset);
}

std::vector<OutputStage> product_stages(const IntegerLayer& layer, const Arithmetic& arithmetic,
                                        size_t channels) {
  const Operand& input = layer.operands[0];
  const Operand& weight = layer.operands[1];
  const auto fits = [&](size_t count) { return count <= 1 || count == channels; };
  if (!fits(layer.bias.size()) || !fits(weight.encoding.scales.size())) return {};
  const bool is_wide = layer.is_wide();
  std::vector<OutputStage> stages;
  for (size_t channel = 0; channel < channels; ++channel) {
    const double step = input.scale() * weight.scale(channel);
    OutputStage& stage = stages.emplace_back(layer, arithmetic, step);
    stage.bias = bias_of(layer, arithmetic, channel, step);
    stage.lost_bits = 64 - arithmetic.accumulator_bits(is_wide);
    if (stage.is_float) {
      stage.ratio = static_cast<float>(step) / layer.result.scales[0];
    } else if (is_wide) {
      stage.rescaler =
          Rescaler(stage.ratio / static_cast<double>(stage.positive_factor), arithmetic, true);
    }
    if (!arithmetic.folds_zero_point) continue;
    const int32_t folded = std::exchange(stage.zero_point, 0);
    if (stage.is_float) {
      stage.before_rounding = folded;
    } else {
      stage.bias += std::round(folded / stage.ratio);
    }
  }
  return stages;
}

}  // namespace quantscope::kernels
