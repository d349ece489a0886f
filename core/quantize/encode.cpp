#include "core/quantize/encode.h"

#include <cmath>

#include "core/calibrate/range_search.h"
#include "core/encodings/grid.h"
#include "core/targets/headroom.h"

namespace quantscope::quantize {
namespace {

/// Half of what 32 bits hold: the rest is for the products that are added to the bias.
constexpr double kLargestBiasCode = 0x1p30;
/// Both weights of a pair may round up on the new scale, which must then grow again.
constexpr int kMostRescalings = 4;

}  // namespace

calibrate::RangeRule rule_for(const RangeGroup& group, const Graph& graph,
                              const QuantizeSettings& settings) {
  calibrate::RangeRule rule = settings.ranges;
  const auto is_in_group = [&](const std::string& name) {
    return std::ranges::count(group.tensors, name) > 0;
  };
  for (const Region& region : settings.regions) {
    const bool touches = std::ranges::any_of(graph.nodes, [&](const Node& node) {
      return region.nodes.contains(node.outputs[0]) &&
             (std::ranges::any_of(node.inputs, is_in_group) ||
              std::ranges::any_of(node.outputs, is_in_group));
    });
    if (touches) {
      rule = {region.method.value_or(rule.method), region.percentile.value_or(rule.percentile)};
    }
  }
  if (rule.method == calibrate::Method::automatic &&
      (group.is_at_an_end || group.feeds_a_float_result))
    rule.method = calibrate::Method::minmax;
  return rule;
}

calibrate::Density density_of(const RangeGroup& group, const align::Gains& gains,
                              const calibrate::Statistics& statistics,
                              const calibrate::Importance* importance) {
  std::vector<calibrate::Density::Part> parts;
  for (const std::string& name : group.deciders) {
    const calibrate::TensorStatistics& seen = statistics.tensors.at(name);
    const size_t count = seen.histograms.size();
    const std::vector<double> weights =
        importance ? importance->of(name, count) : std::vector<double>();
    const size_t channels_in_each = seen.sums.size() / count;
    const auto values = static_cast<double>(seen.positions * channels_in_each);
    for (size_t channel = 0; channel < count; ++channel) {
      const double gain = calibrate::gain_of(gains, name, channel);
      parts.push_back({&seen.histograms[channel], gain,
                       importance ? weights[channel] / (gain * gain * values) : 1,
                       gains.contains(name) ? group.relevant.min : -INFINITY});
    }
  }
  return calibrate::Density(parts);
}

bool make_room_for_bias(const std::vector<float>& bias, double input_scale, const Grid& grid,
                        Encoding& weight) {
  bool widened = false;
  for (size_t channel = 0; channel < bias.size(); ++channel) {
    float& scale = weight.scales[weight.per_tensor() ? 0 : channel];
    double least = std::abs(bias[channel]) / (input_scale * kLargestBiasCode);
    if (least <= scale) continue;
    least = grid.power_of_two ? std::exp2(std::ceil(std::log2(least))) : least * 1.01;
    scale = static_cast<float>(least);
    widened = true;
  }
  return widened;
}

void make_room_for_pairs(const LinearLayer& layer, const Graph& graph, const Grid& grid,
                         Encoding& weight) {
  if (!grid.symmetric) return;
  for (int attempt = 0; attempt < kMostRescalings; ++attempt) {
    const std::vector<double> headroom = targets::pair_headroom(layer, graph, weight);
    const double most = std::ranges::max(headroom);
    if (most <= 1) return;
    for (size_t channel = 0; channel < weight.scales.size(); ++channel) {
      const double factor = weight.per_tensor() ? most : headroom[channel];
      if (factor > 1) weight.scales[channel] *= grid.power_of_two ? 2 : static_cast<float>(factor);
    }
  }
}

Encoding encode_weight(const Tensor& weight, size_t output_axis, const QuantizeSettings& settings) {
  const Scheme& scheme = settings.scheme;
  // With one scale for all channels, clipping would fall on a few of them whole.
  const bool may_clip = bits_of(scheme.weights.type) < 8 && !scheme.per_tensor &&
                        settings.ranges.method != calibrate::Method::minmax;
  return encoding_for(weight, scheme.per_tensor ? std::nullopt : std::optional(output_axis),
                      scheme.weights, may_clip);
}

bool encode_bias(const LinearLayer& layer, const Graph& graph, Encodings& encodings) {
  ByName<Encoding>& table = encodings.tensors;
  const std::string& name = layer.bias_name(graph);
  table.erase(name);
  const auto input = table.find(layer.input(graph));
  const auto weight = table.find(layer.weight_name(graph));
  if (name.empty() || input == table.end() || weight == table.end()) return true;
  const auto has_one_step = [](const Encoding& each) {
    return each.is_uniform() && each.block_size == 0;
  };
  if (!has_one_step(input->second) || !has_one_step(weight->second)) return true;

  Encoding encoding{ElementType::int32, weight->second.scales,
                    std::vector<float>(weight->second.scales.size()),
                    static_cast<int64_t>(graph.constants.at(name).rank()) - 1};
  for (float& scale : encoding.scales) scale *= input->second.scales[0];
  const Tensor codes = to_code_units(graph.constants.at(name), encoding);
  const bool fits = std::ranges::all_of(
      codes.values<float>(), [](float code) { return std::abs(code) < 1.5 * kLargestBiasCode; });
  if (fits) table.emplace(name, std::move(encoding));
  return fits;
}

}  // namespace quantscope::quantize
