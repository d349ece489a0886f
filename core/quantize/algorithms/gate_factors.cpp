// A tensor of width W adds noise of W² · Σ importance(c) to the outputs, up to a constant. If each
// channel c filled the range by itself, that would be Σ width(c)² · importance(c). The difference,
// for a gate's input and its result, is what a factor could save.

#include "core/quantize/algorithms/gate_factors.h"

#include <algorithm>

#include "core/graph/edit.h"
#include "core/quantize/gates.h"

namespace quantscope::quantize {
namespace {

/// Each factor is one more pass over its tensor. So only one gate in so many gets one, or a few.
constexpr size_t kOneGateIn = 16;
constexpr size_t kFewGates = 4;
/// Below this share of all activations' noise, a saving is not worth that pass.
constexpr double kWorthwhileShare = 0.01;

struct Noise {
  double present = 0;
  double avoidable = 0;
};

Noise noise_of(const RangeGroup& group, const QuantLayout& layout,
               const calibrate::Statistics& statistics) {
  const auto width = [&](double low, double high) {
    return std::clamp(high, 0.0, group.relevant.max) - std::clamp(low, group.relevant.min, 0.0);
  };
  Noise noise;
  for (const std::string& name : group.deciders) {
    const calibrate::TensorStatistics& seen = statistics.tensors.at(name);
    const double whole = width(seen.extent().min, seen.extent().max);
    const std::vector<double> importance = layout.importance.of(name, seen.histograms.size());
    for (size_t i = 0; i < importance.size(); ++i) {
      const double own = width(seen.histograms[i].lowest, seen.histograms[i].highest);
      noise.present += importance[i] * whole * whole;
      noise.avoidable += importance[i] * (whole * whole - own * own);
    }
  }
  return noise;
}

struct Gated {
  size_t gate;  ///< by position
  double saving;
};

/// The best first.
std::vector<Gated> gates_worth_a_factor(const Graph& graph, const QuantLayout& layout,
                                        const calibrate::Statistics& statistics) {
  ByName<double> avoidable;
  double all = 0;
  for (const RangeGroup& group : layout.groups) {
    const Noise noise = noise_of(group, layout, statistics);
    all += noise.present;
    for (const std::string& name : group.tensors) avoidable[name] = noise.avoidable;
  }
  const GraphIndex index(graph);
  std::vector<Gated> gates;
  for (const Layer& layer : layout.layers) {
    const Shape* shape = graph.shape(layer.tensor);
    if (!layer.linear || layer.linear->channel_axis() != 1 || !shape || layer.nodes.size() > 1)
      continue;
    const std::vector<const Node*> readers = index.value_readers(layer.tensor);
    for (const Node* product : readers) {
      const Node* gate = gate_of(*product, layer.tensor, index);
      if (!gate || readers.size() != 2 || gate->input(0) != layer.tensor ||
          !avoidable.contains(product->outputs[0]))
        continue;
      gates.push_back(
          {index.position(*gate), avoidable[layer.tensor] + avoidable.at(product->outputs[0])});
    }
  }
  std::ranges::stable_sort(gates, std::greater(), &Gated::saving);
  gates.resize(std::min(gates.size(), std::max(kFewGates, gates.size() / kOneGateIn)));
  std::erase_if(gates, [&](const Gated& each) { return !(each.saving > kWorthwhileShare * all); });
  return gates;
}

}  // namespace

WithGateFactors add_gate_factors(Model model, const QuantLayout& layout,
                                 const calibrate::Statistics& statistics) {
  std::vector<Gated> gates = gates_worth_a_factor(model.graph, layout, statistics);
  std::ranges::sort(gates, std::greater(), &Gated::gate);
  WithGateFactors result{std::move(model)};
  Graph& graph = result.model.graph;
  Names names(graph);
  for (const Gated& each : gates) {
    const auto gate = graph.nodes.begin() + static_cast<ptrdiff_t>(each.gate);
    const std::string input = gate->input(0);
    const size_t channels = statistics.tensors.at(input).sums.size();
    Shape shape(graph.shape(input)->size() - 1, 1);
    shape[0] = static_cast<int64_t>(channels);
    const std::string factors = names.fresh(input + "_gate_factors");
    const std::string scaled = gate->inputs[0] = names.fresh(input + "_for_gate");
    graph.constants.emplace(factors, Tensor::of(std::move(shape), std::vector<float>(channels, 1)));
    graph.types[scaled] = graph.types.at(input);
    graph.nodes.insert(gate, {scaled, "Mul", "", {input, factors}, {scaled}});
    result.copies.emplace(scaled, input);
  }
  return result;
}

}  // namespace quantscope::quantize
