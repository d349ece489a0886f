#include "core/quantize/float_nodes.h"

#include <algorithm>
#include <format>
#include <set>

#include "core/base/strings.h"

namespace quantscope::quantize {

void note_float_operators(const Graph& graph, const std::vector<Layer>& layers, Remarks& remarks) {
  std::set<const Node*> quantized;
  for (const Layer& layer : layers) quantized.insert(layer.nodes.begin(), layer.nodes.end());
  ByName<size_t> counts;
  for (const Node& node : graph.nodes) {
    if (!quantized.contains(&node) && is_float(graph.element_type(node.outputs[0])))
      ++counts[node.op_type];
  }
  std::vector<std::string> kinds;
  for (const auto& [op_type, count] : counts) kinds.push_back(std::format("{} {}", count, op_type));
  if (!kinds.empty()) remarks.notes.push_back("Nodes that compute in float: " + join(kinds) + ".");
}

void warn_of_enclosed_nodes(const Graph& graph, const std::vector<Layer>& layers,
                            const NameSet& kept, Remarks& remarks) {
  const std::vector<std::string> activations = activations_of(layers, graph);
  const NameSet coded(activations.begin(), activations.end());
  const auto is_coded = [&](const std::string& name) { return coded.contains(name); };
  std::vector<std::string> enclosed;
  for (const Layer& layer : place_quantizers(graph)) {
    if (!std::ranges::all_of(layer.operands(), is_coded) ||
        !std::ranges::all_of(results_of(layer), is_coded))
      continue;
    for (const Node* node : layer.nodes) {
      if (kept.contains(node->outputs[0])) enclosed.push_back(node->label());
    }
  }
  if (enclosed.empty()) return;
  remarks.warnings.push_back(
      "Keeping these in float gains nothing, as the layers around them quantize what they read and "
      "write: " +
      first_few(enclosed) + ". Keep those layers in float too.");
}

}  // namespace quantscope::quantize
