// TIDL's symmetric mode. Only a right shift lies between a layer's accumulator and its result, so
// the output's scale is the accumulator's times a power of two. Scales here are ONNX's: the size of
// a step, and so the reciprocals of TI's.
//
//   output scale = input scale · weight scale · 2^shift
//
// The shift is the smallest at which the codes cover the output's range. If a ReLU6 or a Clip fixes
// the output's scale, the weight's scale follows from it instead. Codes must be symmetric, with one
// scale for each tensor.

#include <algorithm>
#include <cmath>
#include <format>

#include "core/graph/operators.h"
#include "core/kernels/averaging.h"
#include "core/targets/rules.h"
#include "core/targets/scales.h"

namespace quantscope::targets {
namespace {

/// By which a global average and an inner product widen their range.
constexpr double kHeadroom = 1.25;
/// Smaller weights count as none.
constexpr double kSmallestWeight = 1e-15;

double next_power_of_two(double value) { return std::exp2(ceil_log2(value)); }

class Chain {
 public:
  explicit Chain(EncodingChangeLog& change_log)
      : change_log_(change_log), target_(change_log.target()) {
    for (const Layer& layer : change_log.layers()) {
      if (layer.is_quantized && layer.linear)
        linear_readers_[layer.operands()[0]].push_back(&layer);
    }
  }

  void run() {
    for (const Layer& layer : change_log_.layers()) {
      if (!layer.is_quantized || has_fixed_output(target_, layer)) continue;
      if (target_.tied.contains(layer.head().op_type)) {
        tie_layer(change_log_, layer);
      } else if (layer.linear) {
        derive_product(layer);
      } else if (const std::optional<double> step = accumulator_step(layer)) {
        derive_output(layer, *step);
      }
    }
  }

 private:
  bool is_pinned(const Layer& layer) const { return target_.pins_outputs && has_fixed_top(layer); }

  ElementType output_type(const Layer& layer) const {
    const int bits = bits_of(change_log_.at(layer.tensor).type);
    const ElementType without_sign = integer_type(false, bits);
    const bool is_negative = change_log_.range_of(layer.tensor).min < 0;
    return !is_negative && target_.activations.has(without_sign) ? without_sign
                                                                 : integer_type(true, bits);
  }

  /// The step at which the largest weight is one past the last code.
  double finest_weight_step(const Layer& layer) const {
    double largest = magnitude_of(change_log_.range_of(layer.operands()[1]));
    if (largest < kSmallestWeight) return scale_of(change_log_.at(layer.operands()[1]));
    if (target_.weights_of(layer.head()).power_of_two) largest = next_power_of_two(largest);
    return largest / (highest_of(widened_weight_type(change_log_, layer)) + 1);
  }

  /// The finest at which the bias fits, after an input with this encoding.
  double weight_step_for_bias(const Layer& layer, const Encoding& input) const {
    const std::string& bias = layer.linear.value().bias_name(change_log_.graph());
    if (bias.empty()) return 0;
    const int bits = target_.bias_bits(bits_of(widened_weight_type(change_log_, layer)) > 8);
    const double most = std::exp2(bits - (is_signed_integer(input.type) ? 2 : 1));
    return magnitude_of(change_log_.range_of(bias)) / (most * scale_of(input));
  }

  void derive_product(const Layer& layer) {
    const std::string& weight = layer.operands()[1];
    const Encoding& input = change_log_.at(layer.operands()[0]);
    const ElementType type = widened_weight_type(change_log_, layer);
    const bool is_power = target_.weights_of(layer.head()).power_of_two;
    double step = finest_weight_step(layer);
    change_log_.change(
        weight, symmetric_encoding(type, step),
        std::format("{}the largest weight{} is put at code {}",
                    change_log_.at(weight).per_tensor() ? "" : "all channels share one scale, and ",
                    is_power ? ", rounded up to a power of two," : "", highest_of(type) + 1));
    if (const double least = weight_step_for_bias(layer, input); least > step * (1 + kSameScale)) {
      step = is_power ? next_power_of_two(least) : least;
      change_log_.change(weight, symmetric_encoding(type, step), "the bias would saturate");
    }
    if (!is_pinned(layer))
      return derive_output(layer, scale_of(input) * scale_of(change_log_.at(weight)));

    const std::string clamp = layer.clamp == Range{0, 6} ? "ReLU6" : "a Clip";
    const ElementType codes = output_type(layer);
    const double bound =
        target_.activations.power_of_two ? next_power_of_two(layer.clamp.max) : layer.clamp.max;
    change_log_.change(layer.tensor, symmetric_encoding(codes, bound / (highest_of(codes) + 1)),
                       clamp + " fixes the output scale");
    const double ratio = scale_of(change_log_.at(layer.tensor)) / scale_of(input);
    change_log_.change(weight,
                       symmetric_encoding(type, std::ldexp(ratio, -floor_log2(ratio / step))),
                       clamp + " fixes the output scale and only a shift is available");
  }

  /// Nothing for a layer whose arithmetic is not known.
  std::optional<double> accumulator_step(const Layer& layer) const {
    const Node& node = layer.head();
    const bool wide = is_wide(change_log_, layer);
    double coarsest = 0;
    double product = 1;
    for (const std::string& name : layer.operands()) {
      coarsest = std::max(coarsest, scale_of(change_log_.at(name)));
      product *= scale_of(change_log_.at(name));
    }
    if (multiplies_matrices(node.op_type) || node.is("Mul")) return product;
    if (node.is("Add") || node.is("Sub"))
      return std::ldexp(coarsest, -target_.arithmetic.add_bits(wide));
    if (node.is("Concat")) return std::ldexp(coarsest, -target_.arithmetic.concat_bits(wide));
    if (!pools(node.op_type) && !node.is("ReduceMean")) return std::nullopt;
    return std::ldexp(coarsest,
                      -kernels::mean_fraction(kernels::Averaging::tidl, node, 1, wide).shift);
  }

  void derive_output(const Layer& layer, double accumulator) {
    const ElementType type = output_type(layer);
    const bool widens =
        layer.head().op_type == "GlobalAveragePool" || is_matrix_product(layer.head().op_type);
    const double reach = is_pinned(layer) ? layer.clamp.max
                                          : magnitude_of(change_log_.range_of(layer.tensor)) *
                                                (widens ? kHeadroom : 1);
    const int shift =
        reach > 0 ? std::max(ceil_log2(reach / (accumulator * (highest_of(type) + 1))), 0) : 0;
    Encoding encoding = symmetric_encoding(type, std::ldexp(accumulator, shift));
    change_log_.change(layer.tensor, encoding, "only a shift follows the accumulator");
    if (is_pinned(layer)) return;

    // The next layer's weights give up the other half of the missing bits.
    double missing_bits = 0;
    for (const Layer* reader : linear_readers_[layer.tensor]) {
      missing_bits = std::max(missing_bits, std::log2(weight_step_for_bias(*reader, encoding) /
                                                      finest_weight_step(*reader)));
    }
    encoding.scales[0] *= std::exp2(static_cast<float>(std::ceil(missing_bits / 2 - kSameScale)));
    change_log_.change(layer.tensor, encoding, "the next layer's bias would saturate");
  }

  EncodingChangeLog& change_log_;
  const Target& target_;
  ByName<std::vector<const Layer*>> linear_readers_;
};

}  // namespace

void derive_shift_chain(EncodingChangeLog& change_log) { Chain(change_log).run(); }

}  // namespace quantscope::targets
