// An importer that derives scales from ranges and values changes even its own result, because the
// largest weight has moved and the ranges have grown. So ranges are pinned with Clips, the largest
// weights are put on the last code, and the import is repeated until it changes nothing.

#include "core/targets/settle.h"

#include <algorithm>
#include <cmath>

#include "core/graph/edit.h"
#include "core/targets/chip_layers.h"
#include "core/targets/clamps.h"
#include "core/targets/headroom.h"
#include "core/targets/scales.h"
#include "core/tensor/convert.h"

namespace quantscope::targets {
namespace {

constexpr int kMostRounds = 12;
/// A correction moves a layer's largest bias by a few percent.
constexpr float kBiasRoom = 1.125F;

/// A Clip at the ends of a layer's codes fixes their scale, and that of its weights with it. The
/// quantizer clips there anyway.
void pin_outputs(EncodedModel& model) {
  ByName<Range> bounds;
  for (const Layer& layer : find_chip_layers(model)) {
    if (!layer.is_quantized || has_fixed_top(layer)) continue;
    if (!layer.linear && !layer.head().is("GlobalAveragePool") && !layer.head().is("MatMul"))
      continue;
    const bool is_plain =
        std::isinf(layer.clamp.max) && (layer.clamp.min == 0 || std::isinf(layer.clamp.min));
    const Encoding& encoding = model.encodings.tensors.at(layer.tensor);
    const double top = static_cast<float>(scale_of(encoding) * (highest_of(encoding.type) + 1));
    const bool has_sign = is_signed_integer(encoding.type) && layer.clamp.min < 0;
    if (is_plain) bounds.emplace(layer.tensor, Range{has_sign ? -top : 0, top});
  }
  clamp_tensors(model.model, bounds);
}

/// Moves each channel's largest weight to the last code, where the importer expects it. It is far
/// from there only beside a bias that dwarfs it.
void anchor_weights(EncodedModel& model) {
  Graph& graph = model.model.graph;
  for (const Layer& layer : find_chip_layers(model)) {
    if (!layer.is_quantized || !layer.linear) continue;
    const Encoding& encoding = model.encodings.tensors.at(layer.operands()[1]);
    Tensor codes = to_code_units(layer.linear->weight(graph), encoding);
    const std::span<float> values = codes.writable<float>();
    const auto top = static_cast<float>(highest_of(encoding.type));
    std::vector<float*> largest(encoding.scales.size());
    layer.linear->matrix().for_each_kernel(
        [&](size_t channel, size_t /*input*/, size_t offset, size_t count) {
          float*& own = largest[encoding.per_tensor() ? 0 : channel];
          for (float& code : values.subspan(offset, count)) {
            code = std::clamp(std::nearbyint(code), -top, top);
            if (!own || std::abs(code) > std::abs(*own)) own = &code;
          }
        });
    for (float* code : largest) *code = *code == 0 ? 0 : std::copysign(top, *code);
    graph.constants[layer.operands()[1]] = dequantize(codes, encoding);
  }
}

/// By how much each of a layer's weight scales has to grow.
std::vector<double> lack_of_room(const Layer& layer, const EncodedModel& model,
                                 const Target& target) {
  const Headroom headroom = headroom_of(layer, model, target);
  std::vector<double> factors(model.encodings.tensors.at(layer.operands()[1]).scales.size(), 1);
  for (size_t channel = 0; channel < headroom.accumulator.size(); ++channel) {
    double& factor = factors[factors.size() == 1 ? 0 : channel];
    factor = std::max(
        {factor, headroom.accumulator[channel], headroom.pairs[channel], headroom.bias[channel]});
  }
  return factors;
}

void make_room(EncodedModel& model, const Target& target) {
  // Other targets' weights have no scale to choose.
  if (target.scales != Derivation::kept) return;
  ByName<Encoding>& table = model.encodings.tensors;
  for (const Layer& layer : find_chip_layers(model)) {
    if (!multiplies_codes(layer, model.encodings)) continue;
    std::vector<float>& scales = table.at(layer.operands()[1]).scales;
    const bool is_power = target.weights_of(layer.head()).power_of_two;
    const auto bias = table.find(layer.linear.value().bias_name(model.model.graph));
    const bool bias_follows = bias != table.end() && bias->second.type == ElementType::int32 &&
                              bias->second.scales.size() == scales.size();
    // Rounding may take back some of the room.
    for (int round = 0; round < kMostRounds; ++round) {
      const std::vector<double> factors = lack_of_room(layer, model, target);
      if (std::ranges::max(factors) <= 1) break;
      for (size_t i = 0; i < scales.size(); ++i) {
        if (factors[i] <= 1) continue;
        scales[i] *= static_cast<float>(is_power ? std::exp2(std::ceil(std::log2(factors[i])))
                                                 : factors[i] * 1.001);
        if (bias_follows)
          bias->second.scales[i] = scales[i] * table.at(layer.operands()[0]).scales[0];
      }
    }
  }
}

}  // namespace

void split_scales_that_lack_room(EncodedModel& model, const Target& target) {
  ByName<Encoding>& table = model.encodings.tensors;
  for (const Layer& layer : find_chip_layers(model)) {
    if (!multiplies_codes(layer, model.encodings)) continue;
    Encoding& weight = table.at(layer.operands()[1]);
    const LinearLayer& linear = layer.linear.value();
    if (!weight.per_tensor() || lack_of_room(layer, model, target)[0] <= 1) continue;
    const size_t channels = linear.matrix().outputs();
    const auto split = [&](Encoding& encoding, int64_t along) {
      encoding.scales.resize(channels, encoding.scales[0]);
      encoding.zero_points.resize(channels, encoding.zero_points[0]);
      encoding.axis = along;
    };
    split(weight, static_cast<int64_t>(linear.matrix().output_axis()));
    const auto bias = table.find(linear.bias_name(model.model.graph));
    if (bias != table.end() && bias->second.type == ElementType::int32 &&
        model.model.graph.constants.at(bias->first).shape() == Shape{std::ssize(weight.scales)})
      split(bias->second, 0);
  }
}

void choose_for(EncodedModel& model, const Target& target) {
  // Before the rules, so that no bias saturates; and after them, as they may change the scales
  // again.
  make_room(model, target);
  conform(model, target);
  make_room(model, target);
}

void choose_with_room_for_biases(EncodedModel& model, const Target& target) {
  if (target.scales != Derivation::shift_chain) return choose_for(model, target);
  Graph& graph = model.model.graph;
  TensorMap biases;
  for (const Layer& layer : find_chip_layers(model)) {
    if (!layer.is_quantized || !layer.linear) continue;
    const std::string& name = layer.linear->bias_name(graph);
    if (!name.empty()) biases.emplace(name, graph.constants.at(name));
  }
  for (const auto& [name, bias] : biases) {
    std::vector<float> larger = to_vector<float>(bias);
    for (float& value : larger) value *= kBiasRoom;
    graph.constants[name] = Tensor::of<float>(bias.shape(), larger);
  }
  choose_for(model, target);
  for (auto& [name, bias] : biases) graph.constants[name] = std::move(bias);
}

Imported settle(EncodedModel model, const Target& target) {
  Imported result{prepare_for_import(std::move(model))};
  for (int round = 0; round < kMostRounds; ++round) {
    make_room(result.model, target);
    round_constants(result.model);
    if (target.pins_outputs) pin_outputs(result.model);
    if (target.scales == Derivation::from_ranges) anchor_weights(result.model);
    result = import_model(std::move(result.model), target);
    if (result.changes.empty()) break;
  }
  drop_unused(result.model.model.graph);
  return result;
}

}  // namespace quantscope::targets
