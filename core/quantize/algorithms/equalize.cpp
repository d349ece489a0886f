// The gains minimize a model of the noise at the outputs. Each quantizer adds step²/12 to every
// value, where the step is set by the largest value that shares its scale; a channel with gain g
// passes on 1/g² of that, times its importance.
//
// With a high norm in place of "largest", the sum is convex in the logarithms of the gains. Each
// term says by how much it would grow or shrink with a gain, and the gain moves towards balance.

#include "core/quantize/algorithms/equalize.h"

#include <cmath>
#include <numeric>

#include "core/quantize/algorithms/channel_links.h"

namespace quantscope::quantize {
namespace {

constexpr int kNorm = 16;
constexpr int kRounds = 60;
constexpr double kLargestGain = 64;
/// A gate's factors share 8-bit codes, which hold the powers of two in this range exactly.
constexpr Range kGainsAtAGate = {1.0 / 8, 16};
/// A channel that fires more rarely may do anything on the next sample, and one that fires more
/// rarely than the second may reach a cap that it has never come near.
constexpr double kRare = 0.02;
constexpr double kRareUnderACap = 0.3;

double to_norm(double value) {
  static_assert(kNorm == 1 << 4);
  for (int i = 0; i < 4; ++i) value *= value;
  return value;
}
double from_norm(double value) { return std::pow(value, 1.0 / kNorm); }

/// For each link, its gain, and the two signs' shares of ∂noise/∂log(gain).
struct Balance {
  std::vector<double> gains;
  std::vector<double> grows;
  std::vector<double> shrinks;
};

/// For each link, how far its channels' values spread before any activation, going by the weights
/// that write them. The few values that a Relu lets through of a quiet channel do not show that.
std::vector<double> deviations_of(const Graph& graph, const QuantLayout& layout,
                                  const ChannelLinks& links,
                                  const calibrate::Statistics& statistics) {
  std::vector<double> deviations(links.count);
  for (const Layer& each : layout.layers) {
    const calibrate::TensorStatistics* input =
        each.linear ? statistics.of_input(*each.linear, graph) : nullptr;
    if (!input || !links.of_tensor.contains(each.linear->output(graph))) continue;
    const WeightMatrix& matrix = each.linear->matrix();
    std::vector<double> inputs(matrix.inputs());
    for (size_t i = 0; i < inputs.size(); ++i) inputs[i] = input->variance(i);
    std::vector<double> outputs(matrix.outputs());
    const std::span<const float> weight = each.linear->weight(graph).values<float>();
    matrix.for_each_kernel([&](size_t output, size_t channel, size_t offset, size_t count) {
      for (const double w : weight.subspan(offset, count))
        outputs[output] += w * w * inputs[channel];
    });
    const std::vector<uint32_t>& linked = links.of_tensor.at(each.linear->output(graph));
    for (size_t i = 0; i < outputs.size(); ++i) {
      deviations[linked[i]] = std::max(deviations[linked[i]], std::sqrt(outputs[i]));
    }
  }
  return deviations;
}

/// How far new data may take a channel, whose own extreme rests on a few values.
double plausible(double extreme, double deviation) {
  return std::max(1.5 * extreme, extreme + 3 * deviation);
}

class ActivationNoise {
 public:
  ActivationNoise(const RangeGroup& group, const QuantLayout& layout, const ChannelLinks& links,
                  const calibrate::Statistics& statistics, const std::vector<double>& deviations) {
    const Grid& grid = layout.settings.scheme.activations;
    for (const std::string& name : group.deciders) {
      const calibrate::TensorStatistics& seen = statistics.tensors.at(name);
      const Range whole = seen.extent();
      const size_t count = seen.histograms.size();
      const std::vector<uint32_t> linked = links.of(name, count);
      const std::vector<double> importance = layout.importance.of(name, count);
      for (size_t i = 0; i < count; ++i) {
        double low =
            std::min(plausible(-seen.histograms[i].lowest, deviations[linked[i]]), -whole.min);
        double high =
            std::min(plausible(seen.histograms[i].highest, deviations[linked[i]]), whole.max);
        if (seen.share_not_zero(i) < kRare) high = whole.max;
        low = std::min(low, -group.relevant.min);
        if (grid.symmetric) low = high = std::max(low, high);
        channels_.push_back(
            {linked[i], low, high,
             importance[i] * seen.share_not_zero(i) / (12 * grid.steps() * grid.steps())});
      }
    }
  }

  void weigh(Balance& balance) const {
    double lows = 0;
    double highs = 0;
    double passed_on = 0;
    for (const auto& [link, low, high, importance] : channels_) {
      const double gain = balance.gains[link];
      lows += to_norm(gain * low);
      highs += to_norm(gain * high);
      passed_on += importance / (gain * gain);
    }
    const double width = from_norm(lows) + from_norm(highs);
    const double per_low = lows > 0 ? from_norm(lows) / lows : 0;
    const double per_high = highs > 0 ? from_norm(highs) / highs : 0;
    for (const auto& [link, low, high, importance] : channels_) {
      const double gain = balance.gains[link];
      balance.grows[link] +=
          width * passed_on * (per_low * to_norm(gain * low) + per_high * to_norm(gain * high));
      balance.shrinks[link] += width * width * importance / (gain * gain);
    }
  }

 private:
  struct Channel {
    uint32_t link;
    double low;  ///< as a magnitude
    double high;
    double importance;
  };

  std::vector<Channel> channels_;
};

class WeightNoise {
 public:
  WeightNoise(const LinearLayer& layer, const Graph& graph, const QuantLayout& layout,
              const ChannelLinks& links, const calibrate::TensorStatistics& input)
      : per_tensor_(layout.settings.scheme.per_tensor),
        inputs_(links.of(layer.input(graph), layer.matrix().inputs())),
        outputs_(links.of(layer.output(graph), layer.matrix().outputs())),
        width_(inputs_.size() / layer.matrix().groups()),
        rows_per_group_(outputs_.size() / layer.matrix().groups()),
        importance_(layout.importance.of(layer.output(graph), outputs_.size())),
        sizes_(outputs_.size() * width_) {
    const std::span<const float> weight = layer.weight(graph).values<float>();
    layer.matrix().for_each_kernel([&](size_t output, size_t channel, size_t offset, size_t count) {
      double& size = sizes_[output * width_ + channel % width_];
      for (const float w : weight.subspan(offset, count)) size = std::max(size, to_norm(w));
    });
    const double steps = layout.settings.scheme.weights.steps() / 2;
    for (size_t i = 0; i < inputs_.size(); ++i) {
      // Bias correction takes out what the mean causes, except along the borders.
      const double varying = input.variance(i) + 0.1 * input.mean(i) * input.mean(i);
      energies_.push_back(varying * static_cast<double>(layer.matrix().kernel_size()) /
                          (12 * steps * steps));
    }
  }

  void weigh(Balance& balance) const {
    std::vector<double> inverse(inputs_.size());
    std::vector<double> energy(inputs_.size());
    for (size_t i = 0; i < inputs_.size(); ++i) {
      const double gain = balance.gains[inputs_[i]];
      inverse[i] = to_norm(1 / gain);
      energy[i] = energies_[i] * gain * gain;
    }
    const std::vector<Row> rows = rows_at(balance, inverse, energy);
    double all_sizes = 0;
    for (const Row& row : rows) all_sizes += row.size;
    const auto step_squared = [](double size) { return from_norm(size * size); };
    const double shared_step = step_squared(all_sizes);
    double all_noise = 0;
    for (const Row& row : rows) all_noise += shared_step * row.importance * row.energy;

    std::vector<double> grows(inputs_.size());
    std::vector<double> shrinks(inputs_.size());
    for (size_t output = 0; output < rows.size(); ++output) {
      const Row& row = rows[output];
      if (row.size == 0) continue;
      const double per_energy =
          row.importance * (per_tensor_ ? shared_step : step_squared(row.size));
      const double per_size =
          per_tensor_ ? all_noise / all_sizes : per_energy * row.energy / row.size;
      if (per_tensor_) {
        balance.grows[outputs_[output]] += per_size * row.size;
        balance.shrinks[outputs_[output]] += per_energy * row.energy;
      }
      const double per_own_size = per_size * to_norm(balance.gains[outputs_[output]]);
      for (size_t i = 0, at = first_input(output); i < width_; ++i, ++at) {
        grows[at] += per_energy;
        shrinks[at] += per_own_size * sizes_[output * width_ + i];
      }
    }
    for (size_t i = 0; i < inputs_.size(); ++i) {
      balance.grows[inputs_[i]] += grows[i] * energy[i];
      balance.shrinks[inputs_[i]] += shrinks[i] * inverse[i];
    }
  }

 private:
  /// One output channel, with the gains applied.
  struct Row {
    double size = 0;    ///< of its weights, to the power of the norm
    double energy = 0;  ///< of its inputs
    double importance = 0;
  };

  size_t first_input(size_t output) const { return output / rows_per_group_ * width_; }

  std::vector<Row> rows_at(const Balance& balance, const std::vector<double>& inverse,
                           const std::vector<double>& energy) const {
    std::vector<Row> rows(outputs_.size());
    for (size_t output = 0; output < rows.size(); ++output) {
      Row& row = rows[output];
      const size_t first = first_input(output);
      const double* sizes = sizes_.data() + output * width_;
      row.size = std::transform_reduce(sizes, sizes + width_, inverse.data() + first, 0.0);
      row.energy = output % rows_per_group_ == 0
                       ? std::reduce(energy.data() + first, energy.data() + first + width_)
                       : rows[output - 1].energy;
      const double gain = balance.gains[outputs_[output]];
      row.size *= to_norm(gain);
      row.importance = importance_[output] / (gain * gain);
    }
    return rows;
  }

  bool per_tensor_;
  std::vector<uint32_t> inputs_;
  std::vector<uint32_t> outputs_;
  size_t width_;  ///< the input channels that an output channel reads
  size_t rows_per_group_;
  std::vector<double> importance_;
  std::vector<double> sizes_;     ///< of each kernel's largest weight, to the power of the norm
  std::vector<double> energies_;  ///< what a step of 1 in a channel's kernel adds as noise
};

/// Those before a gate's factors that are stored as codes.
std::vector<uint32_t> links_at_gates(const ChannelLinks& links, const QuantLayout& layout) {
  std::vector<uint32_t> all;
  for (const Node* factor : links.gate_factors) {
    const auto starts_with_it = [&](const Layer& layer) {
      return layer.head().outputs == factor->outputs;
    };
    if (std::ranges::any_of(layout.layers, starts_with_it))
      all.append_range(links.of(factor->input(0), 0));
  }
  return all;
}

/// For each link, between which gains the model's function stays.
std::vector<Range> limits_of(const ChannelLinks& links, const calibrate::Statistics& statistics,
                             const std::vector<double>& deviations) {
  std::vector<Range> limits(links.count, {1 / kLargestGain, kLargestGain});
  limits[ChannelLinks::kFixed] = {1, 1};
  for (const auto& [name, cap] : links.caps) {
    if (!links.of_tensor.contains(name)) continue;
    const std::vector<FloatHistogram>& histograms = statistics.tensors.at(name).histograms;
    for (size_t i = 0; i < histograms.size(); ++i) {
      const uint32_t link = links.of_tensor.at(name)[i];
      Range& limit = limits[link];
      const double room = cap / plausible(histograms[i].highest, deviations[link]);
      limit = room > 1 && statistics.tensors.at(name).share_not_zero(i) > kRareUnderACap
                  ? Range{limit.min, std::min(limit.max, room)}
                  : Range{1, 1};
    }
  }
  return limits;
}

std::vector<double> best_gains(const Graph& graph, const QuantLayout& layout,
                               const ChannelLinks& links, const calibrate::Statistics& statistics) {
  const auto is_free = [&](const std::string& name) { return links.of_tensor.contains(name); };
  const std::vector<double> deviations = deviations_of(graph, layout, links, statistics);
  std::vector<ActivationNoise> activations;
  for (const RangeGroup& group : layout.groups) {
    if (std::ranges::any_of(group.deciders, is_free)) {
      activations.emplace_back(group, layout, links, statistics, deviations);
    }
  }
  std::vector<WeightNoise> weights;
  for (const Layer& layer : layout.layers) {
    const calibrate::TensorStatistics* input =
        layer.linear ? statistics.of_input(*layer.linear, graph) : nullptr;
    if (!input) continue;
    // With a scale for each output channel, a weight does not feel its outputs' gains.
    const bool matters =
        layout.settings.scheme.per_tensor
            ? is_free(layer.linear->input(graph)) || is_free(layer.linear->output(graph))
            : is_free(layer.linear->input(graph)) && !layer.linear->matrix().is_depthwise();
    if (matters) weights.emplace_back(*layer.linear, graph, layout, links, *input);
  }

  std::vector<Range> limits = limits_of(links, statistics, deviations);
  const std::vector<uint32_t> at_gates = links_at_gates(links, layout);
  for (const uint32_t link : at_gates) {
    Range& limit = limits[link];
    limit = {std::max(limit.min, kGainsAtAGate.min), std::min(limit.max, kGainsAtAGate.max)};
  }
  Balance balance{.gains = std::vector<double>(links.count, 1)};
  for (int round = 0; round < kRounds; ++round) {
    balance.grows.assign(links.count, 0);
    balance.shrinks.assign(links.count, 0);
    for (const ActivationNoise& noise : activations) noise.weigh(balance);
    for (const WeightNoise& noise : weights) noise.weigh(balance);
    for (size_t link = 0; link < links.count; ++link) {
      const double factor =
          std::pow(balance.shrinks[link] / balance.grows[link], 1.0 / (kNorm + 4));
      if (std::isnan(factor)) continue;
      double& gain = balance.gains[link];
      gain = std::clamp(gain * std::clamp(factor, 0.7, 1.4), limits[link].min, limits[link].max);
    }
  }
  for (const uint32_t link : at_gates)
    balance.gains[link] = std::exp2(std::round(std::log2(balance.gains[link])));
  return balance.gains;
}

}  // namespace

Rescaled equalize(const Model& model, const QuantLayout& layout,
                  const calibrate::Statistics& statistics, const NameSet* only) {
  const ChannelLinks links = link_channels(model.graph, layout.layers, statistics, only);
  const std::vector<double> gains = best_gains(model.graph, layout, links, statistics);
  Rescaled result{model};
  for (const auto& [name, linked] : links.of_tensor) {
    for (const uint32_t link : linked)
      result.gains[name].push_back(static_cast<float>(gains[link]));
  }

  Graph& graph = result.model.graph;
  Names names(graph);
  const auto gains_of = [&](const std::string& name) {
    return result.gains.contains(name) ? result.gains.at(name) : std::vector<float>();
  };
  const auto inverse_gains_of = [&](const std::string& name) {
    std::vector<float> inverse = gains_of(name);
    for (float& gain : inverse) gain = 1 / gain;
    return inverse;
  };
  for (const Node* node : links.gate_factors) {
    Tensor& factors = graph.constants.at(node->input(1));
    factors = align::scale_channels(
        factors, 0,
        align::Factors(gains_of(node->outputs[0])) / align::Factors(gains_of(node->input(0))));
  }
  for (const Layer& each : layout.layers) {
    if (!each.linear) continue;
    const LinearLayer& layer = *each.linear;
    const std::vector<float> outputs = gains_of(layer.output(graph));
    const std::vector<float> inputs = inverse_gains_of(layer.input(graph));
    graph.constants[layer.weight_name(graph)] =
        layer.matrix().scale(layer.weight(graph), outputs, inputs);
    if (outputs.empty() || layer.bias_name(graph).empty()) continue;
    std::vector<float> bias = layer.bias(graph);
    for (size_t i = 0; i < bias.size(); ++i) bias[i] *= outputs[i];
    layer.set_bias(graph, bias, names);
  }
  return result;
}

}  // namespace quantscope::quantize
