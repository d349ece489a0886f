#include <cmath>
#include <format>

#include "core/base/strings.h"
#include "core/calibrate/calibrate.h"
#include "core/encodings/float16.h"
#include "core/graph/transformer/masks.h"
#include "core/quantize/normalizations.h"
#include "core/quantize/quantizer.h"

namespace quantscope::quantize {
namespace {

constexpr double kLargestHalf = 65504;
/// New data reaches further than that seen.
constexpr double kHeadroom = 2;
/// Below this, float16 keeps fewer than 5 bits of a value.
constexpr double kSmallestUsefulHalf = 0x1p-20;

/// By its largest magnitude. A tensor of zeros fits.
bool fits(double largest, double headroom) {
  return largest * headroom <= kLargestHalf && (largest == 0 || largest >= kSmallestUsefulHalf);
}

NameSet tensors_that_do_not_fit(const Model& model, const QuantizeContext& context) {
  const Graph& graph = model.graph;
  std::vector<std::string> tensors = graph.inputs;
  for (const Node& node : graph.nodes) {
    tensors.insert(tensors.end(), node.outputs.begin(), node.outputs.end());
  }
  const GraphIndex index(graph);
  std::erase_if(tensors, [&](const std::string& name) {
    return graph.element_type(name) != ElementType::float32 ||
           (index.readers(name).empty() && !index.is_output(name));
  });

  NameSet unfit = masked_tensors(graph);
  const calibrate::Statistics seen = calibrate::gather_statistics(
      model, tensors, {}, context.split->calibration(), context.host, context.remarks);
  for (const auto& [name, statistics] : seen.tensors) {
    const Range extent = statistics.extent();
    if (!fits(std::max(-extent.min, extent.max), kHeadroom)) unfit.insert(name);
  }
  for (const auto& [name, constant] : graph.constants) {
    if (constant.type() != ElementType::float32) continue;
    float largest = 0;
    for (const float value : constant.values<float>()) {
      if (std::isfinite(value)) largest = std::max(largest, std::abs(value));
    }
    if (!fits(largest, 1)) unfit.insert(name);
  }
  return unfit;
}

}  // namespace

EncodedModel convert_to_float16(Model model, const QuantizeContext& context) {
  const Graph& graph = model.graph;
  const NameSet unfit = tensors_that_do_not_fit(model, context);
  const auto is_unfit = [&](const std::string& name) { return unfit.contains(name); };
  // A spelled-out normalization squares its input and adds a tiny ε: it fails at both ends.
  std::set<const Node*> normalizing;
  for (const Normalization& found : find_normalizations(GraphIndex(graph))) {
    if (found.nodes.size() > 1) normalizing.insert(found.nodes.begin(), found.nodes.end());
  }

  Encodings encodings;
  std::vector<std::string> at_risk;
  for (const Node& node : graph.nodes) {
    if (!has_float16_form(node, graph) || normalizing.contains(&node) ||
        context.settings.float_nodes.contains(node.outputs[0])) {
      continue;
    }
    if (std::ranges::any_of(node.inputs, is_unfit) || std::ranges::any_of(node.outputs, is_unfit)) {
      at_risk.push_back(node.label());
    } else {
      encodings.nodes[node.outputs[0]] = {ElementType::float16};
    }
  }

  context.steps.push_back({.name = "convert_to_float16",
                           .changed = encodings.nodes.size(),
                           .summary = std::format("converted {} of {}", encodings.nodes.size(),
                                                  counted(graph.nodes.size(), "node"))});
  if (!at_risk.empty()) {
    context.remarks.warnings.push_back(
        std::format("Values would overflow or vanish in float16, which keeps {} in float32: {}.",
                    counted(at_risk.size(), "node"), first_few(at_risk)));
  }
  return {std::move(model), std::move(encodings)};
}

}  // namespace quantscope::quantize
