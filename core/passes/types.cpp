#include "core/passes/types.h"

#include <algorithm>

#include "core/graph/onnx/infer_types.h"
#include "core/passes/cleanups/cleanups.h"
#include "core/passes/operands.h"

namespace quantscope::passes {
namespace {

void take_shapes_from_folded_copy(Model& model, const Runtime& runtime) {
  Model folded = model;
  try {
    fold_constants(folded, runtime);
  } catch (const RuntimeError&) {
    return;  // running the model reports the error
  }
  for (auto& [name, type] : model.graph.types) {
    if (is_fixed(folded.graph.shape(name))) type = {type.element, *folded.graph.shape(name)};
  }
}

}  // namespace

void settle_types(Model& model, const Runtime& runtime) {
  Graph& graph = model.graph;
  const ByName<ValueType> stored = graph.types;
  infer_static_types(model);

  const auto has_fixed_shape = [&](const std::string& name) { return is_fixed(graph.shape(name)); };
  if (std::ranges::all_of(graph.inputs, has_fixed_shape) &&
      !std::ranges::all_of(graph.nodes, has_fixed_shape,
                           [](const Node& node) { return node.outputs[0]; })) {
    take_shapes_from_folded_copy(model, runtime);
  }
  if (std::ranges::all_of(graph.nodes, &std::string::empty, &Node::domain)) return;
  for (const auto& [name, type] : stored) {
    if (type.shape && !graph.shape(name)) graph.types[name] = type;
  }
}

}  // namespace quantscope::passes
