// Each tensor gets the range of its values, but for masks, whose constants would leave the scores
// one code. With scores from lo to hi, masked scores get the range [lo − c, hi], and a mask the
// range [−(hi − lo + c), 0], at whose end its constant saturates. A score that is shut out then
// lies c or more below every other, where Softmax gives it under e^−c of their weight.

#include "core/quantize/full_coverage.h"

#include <algorithm>
#include <set>

#include "core/graph/operators.h"
#include "core/graph/transformer/masks.h"
#include "core/quantize/placement.h"

namespace quantscope::quantize {
namespace {

/// The margin c of the formula above. With it, a thousand masked scores together weigh less than
/// one code of 16 bits.
constexpr double kMaskMargin = 18;

/// Other operators' float constants are settings, such as a Clip's limits or a Resize's factors.
bool computes_with_constants(const Node& node) {
  return is_one_of(node.op_type,
                   {"Add", "Sub", "Mul", "Div", "Pow", "Min", "Max", "Where", "Concat", "Gather",
                    "Expand", "PRelu", "LayerNormalization", "InstanceNormalization", "Equal",
                    "Less", "LessOrEqual", "Greater", "GreaterOrEqual"});
}

Range hull(Range a, Range b) { return {std::min(a.min, b.min), std::max(a.max, b.max)}; }

/// For all tensors that a mask's constant reaches, and for those constants.
ByName<Range> ranges_of_masks(const Graph& graph, const calibrate::Statistics& statistics) {
  const NameSet masked = masked_tensors(graph);
  const NameSet features = learned_features(GraphIndex(graph));
  ByName<Range> ranges;
  double width = kMaskMargin;
  for (const Node& node : graph.nodes) {
    const std::string& result = node.outputs[0];
    if (!masked.contains(result) || !features.contains(result)) continue;
    Range& range = ranges[result];
    for (const std::string& name : node.inputs) {
      const calibrate::TensorStatistics* seen = statistics.find(name);
      if (const auto earlier = ranges.find(name); earlier != ranges.end()) {
        range = hull(range, earlier->second);
      } else if (seen && features.contains(name)) {
        range = hull(range, {seen->extent().min - kMaskMargin, seen->extent().max});
      }
    }
    width = std::max(width, range.max - range.min);
  }
  for (const std::string& name : masked) ranges.emplace(name, Range{-width, 0});
  // Some models multiply a mask of 0 and −1 by a large positive number.
  for (const Node& node : graph.nodes) {
    if (!node.is("Mul") || !masked.contains(node.outputs[0]) || features.contains(node.outputs[0]))
      continue;
    for (const std::string& name : node.inputs) {
      if (graph.constant(name)) ranges.emplace(name, Range{0, width});
    }
  }
  return ranges;
}

}  // namespace

std::vector<std::string> uncovered_activations(const Graph& graph,
                                               const std::vector<Layer>& layers) {
  NameSet covered;
  for (const Layer& layer : layers) {
    covered.insert(layer.operands().begin(), layer.operands().end());
    for (const Node* node : layer.nodes) covered.insert(node->outputs.begin(), node->outputs.end());
  }
  std::vector<std::string> names = tensors_in_order(graph);
  std::erase_if(names, [&](const std::string& name) {
    return covered.contains(name) || graph.constant(name) ||
           graph.element_type(name) != ElementType::float32;
  });
  return names;
}

ByName<Encoding> encodings_for_the_rest(const Graph& graph, const std::vector<Layer>& layers,
                                        const calibrate::Statistics& statistics, const Grid& grid) {
  const ByName<Range> masks = ranges_of_masks(graph, statistics);
  ByName<Encoding> encodings;
  for (const std::string& name : uncovered_activations(graph, layers)) {
    encodings[name] = encoding_for(
        masks.contains(name) ? masks.at(name) : statistics.tensors.at(name).extent(), grid);
  }
  std::set<const Node*> placed;
  for (const Layer& layer : layers) placed.insert(layer.nodes.begin(), layer.nodes.end());
  for (const Node& node : graph.nodes) {
    if (placed.contains(&node) || !computes_with_constants(node)) continue;
    for (const std::string& name : node.inputs) {
      const Tensor* constant = graph.constant(name);
      if (!constant || constant->type() != ElementType::float32) continue;
      encodings[name] = masks.contains(name) ? encoding_for(masks.at(name), grid)
                                             : encoding_for(*constant, std::nullopt, grid, false);
    }
  }
  return encodings;
}

}  // namespace quantscope::quantize
