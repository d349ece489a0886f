#include "core/quantize/infer_scheme.h"

#include <algorithm>
#include <cmath>
#include <functional>

#include "core/targets/headroom.h"
#include "core/targets/scales.h"

namespace quantscope::quantize {
namespace {

bool has_powers_of_two(const Encoding& encoding) {
  return std::ranges::all_of(encoding.scales, [](float scale) {
    int exponent = 0;
    return std::frexp(scale, &exponent) == 0.5F;
  });
}

/// Whether it holds for nearly all encodings of activations, or else of constants: a broken one
/// must not hide the model's scheme, nor one that fits by chance make it up.
template <typename Test>
bool is_the_rule(const EncodedModel& model, bool of_constants, Test holds) {
  size_t all = 0;
  size_t fitting = 0;
  for (const auto& [name, encoding] : model.encodings.tensors) {
    const bool is_constant = model.model.graph.constant(name) != nullptr;
    if (is_constant != of_constants || encoding.type == ElementType::int32) continue;
    ++all;
    fitting += holds(encoding) ? 1 : 0;
  }
  return all > 0 && 10 * fitting >= 9 * all;
}

/// Whether the largest sum of two neighbouring codes is close to x86's limit; tuned rounding moves
/// it a little. A per-tensor weight that reaches the code 127 was not narrowed, whatever its sums.
bool has_pairs_at_the_limit(const LinearLayer& linear, const Graph& graph, const Encoding& encoding,
                            double largest_code) {
  constexpr Range kLimit = {0.97, 1.05};
  if (encoding.block_size > 0 || (encoding.per_tensor() && largest_code > 126.5)) return false;
  const double most = std::ranges::max(targets::pair_headroom(linear, graph, encoding));
  return most >= kLimit.min && most <= kLimit.max;
}

/// Marks the layers whose weights were narrowed to avoid saturation. Weights that were reduced to
/// 7 bits reach the code 63 or 64, and no further.
void find_narrowed_layers(EditablePair& models) {
  constexpr Range kReach = {62.5, 64.5};
  const Graph& graph = models.given.model.graph;
  bool all_fit = true;
  bool any_reaches = false;
  for (PairedLayer& layer : models.layers) {
    if (!layer.linear) continue;
    const Encoding& encoding = *models.encoding(layer.linear->weight_name(graph));
    const double largest = targets::magnitude_of(
        targets::bounds_of(to_code_units(layer.linear->weight(graph), encoding)));
    const bool fits = encoding.type == ElementType::int8 && largest <= kReach.max;
    const bool reaches = fits && largest > kReach.min;
    all_fit &= fits;
    any_reaches |= reaches;
    // A power of two may leave half of the codes unused by chance.
    layer.has_seven_bits = reaches && !models.settings.scheme.weights.power_of_two;
    layer.has_safe_pairs = !fits && has_pairs_at_the_limit(*layer.linear, graph, encoding, largest);
  }
  for (PairedLayer& layer : models.layers) layer.has_seven_bits |= all_fit && any_reaches;
}

}  // namespace

void infer_scheme(EditablePair& models) {
  const EncodedModel& model = models.given;
  const auto is_centred_or_unsigned = [](const Encoding& encoding) {
    return encoding.zero_points[0] == 0 || is_centred(encoding);
  };
  const bool symmetric = is_the_rule(model, false, is_centred_or_unsigned) &&
                         !is_the_rule(model, false, std::not_fn(is_centred));
  Scheme& scheme = models.settings.scheme;
  scheme.activations = {.symmetric = symmetric,
                        .power_of_two = is_the_rule(model, false, has_powers_of_two),
                        .drops_sign = symmetric && !is_the_rule(model, false, is_centred)};
  scheme.weights.power_of_two = is_the_rule(model, true, has_powers_of_two);
  find_narrowed_layers(models);
}

}  // namespace quantscope::quantize
