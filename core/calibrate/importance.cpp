// Noise passes forward through y = W·x with the squares of the weights, so importance passes back:
//
//   importance(x_i) = Σ_j W_ji² · importance(y_j),
//
// starting from 1 at each output. Any other node multiplies it by the mean square of its slope.
// That takes all noise to be independent. The graph's nodes must be in topological order.

#include "core/calibrate/importance.h"

#include <cmath>
#include <numeric>
#include <ranges>
#include <utility>

#include "core/graph/operators.h"

namespace quantscope::calibrate {
namespace {

double total_of(const std::vector<double>& values) {
  return std::accumulate(values.begin(), values.end(), 0.0);
}

/// The mean square of the slope of a node's output against one of its operands, in one channel.
double slope_squared(const Node& node, size_t operand, std::optional<size_t> channel,
                     const Graph& graph, const Statistics& statistics) {
  const auto in_channel = [&](const TensorStatistics& seen) {
    return channel && *channel < seen.histograms.size() ? *channel : 0;
  };
  const TensorStatistics* output = statistics.find(node.outputs[0]);
  if (clamps(node.op_type)) return output ? output->share_not_zero(in_channel(*output)) : 0.5;
  if (is_one_of(node.op_type, {"Sigmoid", "HardSigmoid"})) return 0.03;
  if (node.is("Mul") || node.is("Div")) {
    const std::string& other = node.input(1 - operand);
    if (const TensorStatistics* seen = statistics.find(other); seen && node.is("Mul")) {
      return seen->mean_square(in_channel(*seen));
    }
    const Tensor* factor = graph.constant(other);
    if (factor && factor->size() == 1 && factor->type() == ElementType::float32) {
      return std::pow(factor->values<float>()[0], node.is("Mul") ? 2 : -2);
    }
  }
  const TensorStatistics* input = statistics.find(node.input(0));
  if (input && output && (node.op_type.ends_with("AveragePool") || node.is("ReduceMean"))) {
    return static_cast<double>(element_count(output->shape)) /
           static_cast<double>(element_count(input->shape));
  }
  return 1;
}

}  // namespace

Importance::Importance(const Graph& graph, const Statistics& statistics) {
  const GraphIndex index(graph);
  for (const std::string& output : graph.outputs) by_tensor_[output] = {1};
  for (const Node& node : graph.nodes | std::views::reverse) {
    if (!reads_shape_only(node)) pass_back(node, index, statistics);
  }
}

void Importance::pass_back(const Node& node, const GraphIndex& index,
                           const Statistics& statistics) {
  const Graph& graph = index.graph();
  if (const std::optional<LinearLayer> layer = LinearLayer::of(node, index)) {
    const std::vector<double> outputs = spread(node.outputs[0], layer->matrix().outputs());
    const std::span<const float> weight = layer->weight(graph).values<float>();
    std::vector<double> inputs(layer->matrix().inputs());
    layer->matrix().for_each_kernel([&](size_t output, size_t input, size_t offset, size_t count) {
      for (const double w : weight.subspan(offset, count)) inputs[input] += outputs[output] * w * w;
    });
    add(node.input(0), inputs);
    return;
  }
  if (node.is("Concat")) {
    pass_back_through_concat(node, statistics);
    return;
  }

  const bool keeps_channels = pools(node.op_type) || reshapes(node.op_type) ||
                              is_one_of(node.op_type, {"Resize", "Pad"}) ||
                              !(moves_elements(node.op_type) || multiplies_matrices(node.op_type));
  for (const std::string& output : node.outputs) {
    const auto found = by_tensor_.find(output);
    if (found == by_tensor_.end()) continue;
    const std::vector<double> later = spread(output, keeps_channels ? found->second.size() : 1);
    for (size_t operand = 0; operand < node.inputs.size(); ++operand) {
      if (graph.constant(node.inputs[operand])) continue;
      std::vector<double> earlier = later;
      for (size_t channel = 0; channel < earlier.size(); ++channel) {
        earlier[channel] *=
            slope_squared(node, operand, earlier.size() > 1 ? std::optional(channel) : std::nullopt,
                          graph, statistics);
      }
      add(node.inputs[operand], earlier);
    }
  }
}

void Importance::pass_back_through_concat(const Node& node, const Statistics& statistics) {
  std::vector<size_t> sizes;
  for (const std::string& input : node.inputs) {
    const TensorStatistics* seen = statistics.find(input);
    const bool along_channels =
        seen && seen->has_channel_histograms() &&
        resolve_axis(node.get<int64_t>("axis", 0), seen->shape.size()) == 1U;
    sizes.push_back(along_channels ? seen->sums.size() : 0);
  }
  if (std::ranges::count(sizes, 0) > 0) {
    const double each = spread(node.outputs[0], 1)[0] / static_cast<double>(sizes.size());
    for (const std::string& input : node.inputs) add(input, {each});
    return;
  }
  const std::vector<double> all =
      spread(node.outputs[0], std::accumulate(sizes.begin(), sizes.end(), size_t{0}));
  auto next = all.begin();
  for (size_t i = 0; i < sizes.size(); ++i) {
    const auto first = std::exchange(next, next + static_cast<ptrdiff_t>(sizes[i]));
    add(node.inputs[i], {first, next});
  }
}

std::vector<double> Importance::spread(const std::string& tensor, size_t channels) const {
  const auto found = by_tensor_.find(tensor);
  if (found == by_tensor_.end()) return std::vector<double>(channels);
  if (found->second.size() == channels) return found->second;
  return std::vector(channels, total_of(found->second) / static_cast<double>(channels));
}

void Importance::add(const std::string& tensor, const std::vector<double>& more) {
  const size_t channels =
      more.size() > 1 || !by_tensor_.contains(tensor) ? more.size() : by_tensor_.at(tensor).size();
  std::vector<double> sum = spread(tensor, channels);
  for (size_t i = 0; i < channels; ++i) {
    sum[i] += more.size() == channels ? more[i] : more[0] / static_cast<double>(channels);
  }
  by_tensor_[tensor] = std::move(sum);
}

std::vector<double> Importance::of(const std::string& tensor, size_t channels) const {
  std::vector<double> values = spread(tensor, channels);
  const double mean = total_of(values) / static_cast<double>(channels);
  if (!std::isnormal(mean)) return std::vector(channels, 1e-30);
  // A channel that was 0 in all samples may still be used by other data.
  for (double& value : values) value += mean * 1e-4;
  return values;
}

}  // namespace quantscope::calibrate
