#include <algorithm>
#include <cmath>
#include <format>

#include "core/targets/rules.h"
#include "core/targets/scales.h"

namespace quantscope::targets {
namespace {

/// Rounding to the accumulator's step is routine, so only a bias that saturates is listed.
void at_accumulator_scale(EncodingChangeLog& ledger, const ChipLayer& layer,
                          const std::string& name) {
  Tensor& bias = ledger.graph().constants.at(name);
  const Encoding& weight = ledger.at(layer.operands[1]);
  Encoding encoding{ElementType::int32, weight.scales, std::vector<float>(weight.scales.size()),
                    std::ssize(bias.shape()) - 1};
  for (float& scale : encoding.scales) scale *= ledger.at(layer.operands[0]).scales[0];
  if (weight.block_size > 0 || !encoding.fits(bias.shape())) return;

  const int bits = ledger.target().bias_bits(is_wide(ledger, layer));
  const auto most = static_cast<float>(std::exp2(bits - 1));
  Tensor codes = to_code_units(bias, encoding);
  const double largest = magnitude_of(bounds_of(codes));
  if (largest > most - 1) {
    for (float& code : codes.writable<float>()) code = std::clamp(code, -most, most - 1);
    bias = dequantize(codes, encoding);
  }
  if (largest > most * (1 + kSameScale) + 1) {
    ledger.note(name, std::format("the bias has {} bits and needs {}, so it saturates", bits,
                                  ceil_log2(largest) + 1));
  }
  // DequantizeLinear has no wider type. The kernels round a float bias themselves.
  const bool fits = std::min<double>(largest, most) <= -lowest_of(ElementType::int32);
  ledger.set(name, fits ? std::optional(encoding) : std::nullopt);
}

void at_own_scale(EncodingChangeLog& ledger, const ChipLayer& layer, const std::string& name) {
  const Target& target = ledger.target();
  const ElementType type =
      integer_type(true, std::min(target.bias_bits(is_wide(ledger, layer)), 32));
  const Encoding* given = ledger.find(name);
  const bool is_kept =
      given && given->per_tensor() &&
      is_equivalent(*given, symmetric_encoding(type, std::exp2(-position_of(scale_of(*given)))));
  ledger.change(
      name, is_kept ? retyped(*given, type) : covering(ledger.range_of(name), {type, true, true}),
      std::format("a bias has {} bits and a power of two of its own", bits_of(type)));
}

}  // namespace

void fit_biases(EncodingChangeLog& ledger) {
  const BiasScale rule = ledger.target().bias_scale;
  for (const ChipLayer& layer : ledger.layers()) {
    if (!layer.is_quantized || !layer.linear) continue;
    const std::string& name = layer.linear->bias_name(ledger.graph());
    if (name.empty()) continue;
    if (rule == BiasScale::accumulator) at_accumulator_scale(ledger, layer, name);
    if (rule == BiasScale::own) at_own_scale(ledger, layer, name);
    if (rule == BiasScale::none) ledger.set(name, std::nullopt);
  }
  if (rule == BiasScale::own) limit_bias_shifts(ledger);
}

}  // namespace quantscope::targets
