#include "core/quantize/float_nodes.h"

#include <algorithm>
#include <format>

#include "core/base/strings.h"

namespace quantscope::quantize {

void note_float_operators(const Graph& graph, const QuantizedLayers& layers, Remarks& remarks) {
  std::vector<bool> is_quantized(graph.nodes.size());
  for (const QuantizedLayer& layer : layers) {
    for (const size_t node : layer.nodes) is_quantized[node] = true;
  }
  ByName<size_t> counts;
  for (size_t at = 0; at < graph.nodes.size(); ++at) {
    const Node& node = graph.nodes[at];
    if (!is_quantized[at] && is_float(graph.element_type(node.outputs[0]))) ++counts[node.op_type];
  }
  std::vector<std::string> kinds;
  for (const auto& [op_type, count] : counts) kinds.push_back(std::format("{} {}", count, op_type));
  if (!kinds.empty()) remarks.notes.push_back("Nodes that compute in float: " + join(kinds) + ".");
}

void warn_of_enclosed_nodes(const Graph& graph, const QuantizedLayers& layers, const NameSet& kept,
                            Remarks& remarks) {
  const std::vector<std::string> activations = activations_of(layers, graph);
  const NameSet coded(activations.begin(), activations.end());
  const auto is_coded = [&](const std::string& name) { return coded.contains(name); };
  std::vector<std::string> enclosed;
  for (const QuantizedLayer& layer : place_quantizers(graph)) {
    const auto reads_codes = [&](size_t at) { return is_coded(layer.head(graph).input(at)); };
    if (!std::ranges::all_of(layer.operands, reads_codes) ||
        !std::ranges::all_of(layer.outputs, is_coded)) {
      continue;
    }
    for (const size_t at : layer.nodes) {
      if (kept.contains(graph.nodes[at].outputs[0])) enclosed.push_back(graph.nodes[at].label());
    }
  }
  if (enclosed.empty()) return;
  remarks.warnings.push_back(
      "Keeping these in float gains nothing, as the layers around them quantize what they read and "
      "write: " +
      first_few(enclosed) + ". Keep those layers in float too.");
}

}  // namespace quantscope::quantize
