// y = Identity(x), an idle Dropout, or a Cast to x's own type: y's readers read x.
//
// A Dropout must not be in training mode, nor have its mask read.

#include "core/graph/constants.h"
#include "core/graph/edit.h"
#include "core/graph/onnx/infer_types.h"
#include "core/passes/cleanups/cleanups.h"
#include "core/passes/operands.h"
#include "core/tensor/convert.h"

namespace quantscope::passes {
namespace {

bool is_idle_dropout(const Node& node, const GraphIndex& index) {
  if (node.outputs.size() > 1 &&
      (index.is_output(node.outputs[1]) || !index.readers(node.outputs[1]).empty())) {
    return false;
  }
  if (node.input(2).empty()) return true;
  const std::optional<Tensor> trains = constant_value(index, node.input(2));
  return trains && to_vector<int64_t>(*trains) == std::vector<int64_t>{0};
}

bool does_nothing(const Node& node, const GraphIndex& index) {
  return node.is("Dropout") ? is_idle_dropout(node, index) : copies_its_input(node, index.graph());
}

}  // namespace

size_t remove_no_ops(Model& model, const Runtime& /*runtime*/) {
  infer_static_types(model);
  Graph& graph = model.graph;
  NameSet idle;
  const GraphIndex index(graph);
  for (const Node& node : graph.nodes) {
    if (does_nothing(node, index)) idle.insert(node.outputs[0]);
  }
  for (Node& node : graph.nodes) {
    if (!idle.contains(node.outputs[0])) continue;
    node = {node.name, "Identity", "", {node.input(0)}, {node.outputs[0]}};
  }
  const size_t dropped = drop_identities(graph, idle).size();
  drop_unused(graph);
  return dropped;
}

}  // namespace quantscope::passes
