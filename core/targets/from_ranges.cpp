// TIDL's asymmetric mode. Each output channel has its own multiplier and shift, for the ratio
//
//   input scale · weight scale / output scale,  weight scale = largest weight / last code
//
// If the multiplier or the bias cannot hold its value, the channel's weight scale changes. The
// layer must be quantized, with constant weights.

#include <algorithm>
#include <cmath>

#include "core/graph/operators.h"
#include "core/kernels/rescaler.h"
#include "core/targets/rules.h"
#include "core/targets/scales.h"

namespace quantscope::targets {
namespace {

/// Of the accumulator's scale over the output's, in 8 and in 16 bits.
constexpr double kLeastRatio = 2.14e-8;
constexpr double kLeastWideRatio = 1e-14;
constexpr double kTolerableMultiplierError = 0.001;
constexpr double kLargestCorrection = 0.02;
/// After so many, the importer gives up and the channel's weights vanish.
constexpr kernels::ByWidth kMostHalvings = {7, 15};

class ProductFitter {
 public:
  ProductFitter(EncodingChangeLog& change_log, const Layer& layer)
      : change_log_(change_log),
        layer_(layer),
        linear_(layer.linear.value()),
        input_(change_log.at(layer.operands()[0])),
        output_(change_log.at(layer.tensor)) {}

  void run() {
    const Target& target = change_log_.target();
    const Tensor& weight = linear_.weight(change_log_.graph());
    const bool by_channel = target.weights_of(layer_.head()).granularity != Granularity::tensor;
    const WeightMatrix& matrix = linear_.matrix();
    encoding_ =
        encoding_for(weight, by_channel ? std::optional(matrix.output_axis()) : std::nullopt,
                     {widened_weight_type(change_log_, layer_), true}, false);
    sums_.resize(matrix.outputs());
    std::vector<bool> is_used(matrix.outputs());
    matrix.for_each_kernel([&](size_t channel, size_t /*input*/, size_t offset, size_t count) {
      for (const float value : weight.values<float>().subspan(offset, count)) {
        sums_[channel] += value;
        if (value != 0) is_used[channel] = true;
      }
    });
    const Encoding& given = change_log_.at(layer_.operands()[1]);
    // Any scale holds a channel of zeros.
    for (size_t i = 0; given.scales.size() == is_used.size() && by_channel && i < is_used.size();
         ++i) {
      if (!is_used[i]) encoding_.scales[i] = given.scales[i];
    }
    change_log_.change(layer_.operands()[1], encoding_,
                       "each channel's largest weight is put at the last code");
    if (!by_channel) return;

    bias_ = linear_.bias(change_log_.graph());
    is_wide_ = bits_of(encoding_.type) > 8;
    adjust(&ProductFitter::within_reach, "a channel's multiplier would be out of range");
    // For a convolution of a quantized model, the importer lets the error stand.
    if (!is_convolution(layer_.head().op_type))
      adjust(&ProductFitter::exact, "the multiplier has too few bits for the scales");
    adjust(&ProductFitter::with_room_for_bias, "the bias would saturate");
  }

 private:
  /// Each step takes a channel's weight scale and returns the next.
  void adjust(double (ProductFitter::*step)(size_t, double) const, const char* why) {
    for (size_t channel = 0; channel < encoding_.scales.size(); ++channel) {
      encoding_.scales[channel] =
          static_cast<float>((this->*step)(channel, encoding_.scales[channel]));
    }
    change_log_.change(layer_.operands()[1], encoding_, why);
  }

  double ratio_at(double scale) const { return scale_of(input_) * scale / scale_of(output_); }

  double within_reach(size_t /*channel*/, double scale) const {
    const double most = std::exp2(change_log_.target().arithmetic.multiplier_bits) - 1;
    return scale * std::clamp(ratio_at(scale), is_wide_ ? kLeastWideRatio : kLeastRatio, most) /
           ratio_at(scale);
  }

  double exact(size_t /*channel*/, double scale) const {
    const kernels::Arithmetic& arithmetic = change_log_.target().arithmetic;
    const double ratio = ratio_at(scale);
    const double factor = kernels::Fraction::nearest(ratio, arithmetic.multiplier_bits,
                                                     arithmetic.longest_shift(is_wide_))
                              .value() /
                          ratio;
    const double error = std::abs(factor - 1);
    return error > kTolerableMultiplierError && error < kLargestCorrection ? scale * factor : scale;
  }

  double with_room_for_bias(size_t channel, double scale) const {
    // Both zero points are folded into it.
    const double folded = bias_[channel] + output_.zero_points[0] * scale_of(output_) -
                          input_.zero_points[0] * scale_of(input_) * sums_[channel];
    const double most = std::exp2(change_log_.target().bias_bits(is_wide_) - 1);
    for (int halvings = 0; halvings <= kMostHalvings(is_wide_); ++halvings, scale *= 2) {
      if (std::abs(folded) / (scale_of(input_) * scale) < most) return scale;
    }
    return 1;
  }

  EncodingChangeLog& change_log_;
  const Layer& layer_;
  const LinearLayer& linear_;
  const Encoding& input_;
  const Encoding& output_;
  Encoding encoding_;
  std::vector<double> sums_;  ///< of each channel's weights
  std::vector<float> bias_;
  bool is_wide_ = false;
};

}  // namespace

void derive_from_ranges(EncodingChangeLog& change_log) {
  const Target& target = change_log.target();
  for (const Layer& layer : change_log.layers()) {
    if (!layer.is_quantized || has_fixed_output(target, layer)) continue;
    if (target.tied.contains(layer.head().op_type)) {
      tie_layer(change_log, layer);
      continue;
    }
    const Encoding& given = change_log.at(layer.tensor);
    const Range range = change_log.range_of(layer.tensor);
    const Range reach = bounds_of(given);
    // Rounding the zero point alone moves the ends by up to half a step.
    if (std::max(range.min - reach.min, reach.max - range.max) > scale_of(given) * 0.51) {
      change_log.change(layer.tensor, encoding_for(range, target.activations.grid_for(given.type)),
                        "the codes span only what the activation lets through");
    }
    if (layer.linear) ProductFitter(change_log, layer).run();
  }
}

}  // namespace quantscope::targets
