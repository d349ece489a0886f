// Two nodes with the same operator, attributes and operands: the first serves the readers of both.
// Small constants count as the same if their values are.
//
// Random operators stay, and so do quantizers, of which some compilers want one for each reader.

#include <algorithm>
#include <format>

#include "core/encodings/lifting/quantized_operators.h"
#include "core/graph/edit.h"
#include "core/graph/operators.h"
#include "core/passes/cleanups/cleanups.h"

namespace quantscope::passes {
namespace {

bool may_merge(const Node& node) {
  return node.domain.empty() && !is_random(node.op_type) && node.op_type != "Dropout" &&
         !quantizes(node) && !dequantizes(node) && !node.has_subgraphs() &&
         std::ranges::count(node.outputs, "") == 0;
}

std::vector<std::string> signature_of(const Node& node, const Graph& graph) {
  constexpr size_t kSmallBytes = 256;
  std::vector<std::string> words = {node.op_type, std::to_string(node.outputs.size())};
  for (const std::string& input : node.inputs) {
    const Tensor* constant = graph.constant(input);
    words.push_back(constant && constant->bytes().size() <= kSmallBytes
                        ? std::format("{}{}{}", name_of(constant->type()),
                                      describe(constant->shape()), constant->chars())
                        : "=" + input);
  }
  return words;
}

}  // namespace

size_t merge_duplicates(Model& model, const Runtime& /*runtime*/) {
  Graph& graph = model.graph;
  const NameSet outputs(graph.outputs.begin(), graph.outputs.end());
  std::map<std::vector<std::string>, std::vector<const Node*>> seen;
  ByName<std::string> replaced;
  for (Node& node : graph.nodes) {
    if (!replaced.empty()) redirect_reads(node, replaced);
    if (!may_merge(node)) continue;
    std::vector<const Node*>& alike = seen[signature_of(node, graph)];
    const auto twin = std::ranges::find(alike, node.attributes, &Node::attributes);
    if (twin == alike.end()) {
      alike.push_back(&node);
      continue;
    }
    for (size_t i = 0; i < node.outputs.size(); ++i) {
      if (!outputs.contains(node.outputs[i])) replaced[node.outputs[i]] = (*twin)->outputs[i];
    }
  }
  return replaced.empty() ? 0 : drop_unused(graph);
}

}  // namespace quantscope::passes
