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

/// Adds a constant of ones, and returns the node that multiplies the input by it.
Node factor_for(const std::string& input, const std::string& output, Graph& graph, Names& names) {
  const Shape whole = *graph.shape(input);
  Shape shape(whole.size() - 1, 1);
  shape[0] = whole[1];
  const std::string factors = names.fresh(input + "_gate_factors");
  graph.constants.emplace(
      factors, Tensor::of(std::move(shape), std::vector<float>(static_cast<size_t>(whole[1]), 1)));
  graph.types.emplace(output, graph.types.at(input));
  return {"", "Mul", "", {input, factors}, {output}};
}

}  // namespace

std::vector<std::string> gated_tensors(const Graph& graph, const std::vector<Layer>& layers) {
  const GraphIndex index(graph);
  std::vector<std::string> tensors;
  for (const Layer& layer : layers) {
    const Shape* shape = graph.shape(layer.tensor);
    if (layer.linear && layer.linear->channel_axis() == 1 && layer.nodes.size() == 1 && shape &&
        (*shape)[1] > 1 && !gated_activation_of(layer.tensor, index).empty())
      tensors.push_back(layer.tensor);
  }
  return tensors;
}

std::vector<std::string> gated_tensors_worth_factors(const Graph& graph, const QuantLayout& layout,
                                                     const calibrate::Statistics& statistics) {
  ByName<double> avoidable;
  double all = 0;
  for (const RangeGroup& group : layout.groups) {
    const Noise noise = noise_of(group, layout, statistics);
    all += noise.present;
    for (const std::string& name : group.tensors) avoidable[name] = noise.avoidable;
  }
  const GraphIndex index(graph);
  std::vector<std::string> tensors = gated_tensors(graph, layout.layers);
  ByName<double> savings;
  for (const std::string& name : tensors) {
    const auto result = avoidable.find(gated_activation_of(name, index).back()->outputs[0]);
    savings[name] = result == avoidable.end() ? 0 : avoidable[name] + result->second;
  }
  const auto saving_of = [&](const std::string& name) { return savings.at(name); };
  std::ranges::stable_sort(tensors, std::greater(), saving_of);
  tensors.resize(std::min(tensors.size(), std::max(kFewGates, tensors.size() / kOneGateIn)));
  std::erase_if(tensors,
                [&](const auto& name) { return !(saving_of(name) > kWorthwhileShare * all); });
  return tensors;
}

WithGateFactors add_gate_factors(const Model& model, const std::vector<std::string>& tensors) {
  const GraphIndex index(model.graph);
  WithGateFactors result{model};
  Graph& graph = result.model.graph;
  Names names(graph);
  ByName<Node> factors;
  for (const std::string& input : tensors) {
    const std::vector<const Node*> nodes = gated_activation_of(input, index);
    const std::string scaled = names.fresh(input + "_for_gate");
    factors.emplace(input, factor_for(input, scaled, graph, names));
    if (const Node* gate = nodes.size() == 2 ? gate_of(*nodes[1], input, index) : nullptr) {
      graph.nodes[index.position(*gate)].inputs[0] = scaled;
      result.copies.emplace(scaled, input);
      continue;
    }
    // The second factor's result takes the name, which the readers and the statistics go by.
    const std::string output = nodes.back()->outputs[0];
    const std::string plain = names.fresh(output + "_without_gains");
    graph.nodes[index.position(*nodes.back())].outputs[0] = plain;
    graph.types.emplace(plain, graph.types.at(input));
    factors.emplace(plain, factor_for(plain, output, graph, names));
    for (const Node* original : nodes) {
      Node& node = graph.nodes[index.position(*original)];
      std::ranges::replace(node.inputs, input, scaled);
      result.in_float.insert(node.outputs[0]);
    }
  }
  insert_behind_writers(graph, std::move(factors));
  return result;
}

}  // namespace quantscope::quantize
