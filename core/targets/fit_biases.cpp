// Gives each bias the encoding that the chip uses. At the accumulator's scale,
//
//   code = clamp(bias / (input scale · weight scale), −2^(bits − 1), 2^(bits − 1) − 1)
//
// A bias with its own scale gets a power of two. The other scales must be final.

#include <algorithm>
#include <cmath>
#include <format>

#include "core/targets/rules.h"
#include "core/targets/scales.h"

namespace quantscope::targets {
namespace {

/// Rounding to the accumulator's step is routine, so only a bias that saturates is listed.
void at_accumulator_scale(EncodingChangeLog& change_log, const Layer& layer,
                          const std::string& name) {
  Tensor& bias = change_log.graph().constants.at(name);
  const Encoding& weight = change_log.at(layer.operands()[1]);
  Encoding encoding{ElementType::int32, weight.scales, std::vector<float>(weight.scales.size()),
                    std::ssize(bias.shape()) - 1};
  for (float& scale : encoding.scales) scale *= change_log.at(layer.operands()[0]).scales[0];
  if (weight.block_size > 0 || !encoding.fits(bias.shape())) return;

  const int bits = change_log.target().bias_bits(is_wide(change_log, layer));
  const auto most = static_cast<float>(std::exp2(bits - 1));
  Tensor codes = to_code_units(bias, encoding);
  const double largest = magnitude_of(bounds_of(codes));
  if (largest > most - 1) {
    for (float& code : codes.writable<float>()) code = std::clamp(code, -most, most - 1);
    bias = dequantize(codes, encoding);
  }
  if (largest > most * (1 + kSameScale) + 1) {
    change_log.note(name, std::format("the bias has {} bits and needs {}, so it saturates", bits,
                                      ceil_log2(largest) + 1));
  }
  // DequantizeLinear has no wider type. The kernels round a float bias themselves.
  const bool fits = std::min<double>(largest, most) <= -lowest_of(ElementType::int32);
  change_log.set(name, fits ? std::optional(encoding) : std::nullopt);
}

void at_own_scale(EncodingChangeLog& change_log, const Layer& layer, const std::string& name) {
  const Target& target = change_log.target();
  const ElementType type =
      integer_type(true, std::min(target.bias_bits(is_wide(change_log, layer)), 32));
  const Encoding* given = change_log.find(name);
  const bool is_kept =
      given && given->per_tensor() &&
      is_equivalent(*given, symmetric_encoding(type, std::exp2(-position_of(scale_of(*given)))));
  change_log.change(
      name,
      is_kept ? retyped(*given, type) : covering(change_log.range_of(name), {type, true, true}),
      std::format("a bias has {} bits and a power of two of its own", bits_of(type)));
}

}  // namespace

void fit_biases(EncodingChangeLog& change_log) {
  const BiasScale rule = change_log.target().bias_scale;
  for (const Layer& layer : change_log.layers()) {
    if (!layer.is_quantized || !layer.linear) continue;
    const std::string& name = layer.linear->bias_name(change_log.graph());
    if (name.empty()) continue;
    if (rule == BiasScale::accumulator) at_accumulator_scale(change_log, layer, name);
    if (rule == BiasScale::own) at_own_scale(change_log, layer, name);
    if (rule == BiasScale::none) change_log.set(name, std::nullopt);
  }
  if (rule == BiasScale::own) limit_bias_shifts(change_log);
}

}  // namespace quantscope::targets
