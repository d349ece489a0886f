// What does not depend on the inputs is computed once, by the runtime, and becomes a constant. So
// does the Shape of a tensor whose sizes are fixed, and an If on a constant becomes its branch.
//
// Random and custom operators and quantizers stay, as does a node whose result would bloat the
// file.

#include "core/encodings/lifting/quantized_operators.h"
#include "core/graph/branches.h"
#include "core/graph/edit.h"
#include "core/graph/onnx/infer_types.h"
#include "core/graph/operators.h"
#include "core/passes/cleanups/cleanups.h"
#include "core/passes/operands.h"
#include "core/run/runner.h"
#include "core/tensor/convert.h"

namespace quantscope::passes {
namespace {

/// Returns the tensors that became constants.
NameSet fold_shapes(Graph& graph) {
  const GraphIndex index(graph);
  NameSet folded;
  for (const Node& node : graph.nodes) {
    const Shape* shape = graph.shape(node.input(0));
    // What an output declares is not checked when the model runs.
    if (!node.is("Shape") || !node.attributes.empty() || !is_fixed(shape) ||
        index.is_output(node.input(0)) || index.is_output(node.outputs[0])) {
      continue;
    }
    graph.constants.emplace(node.outputs[0], Tensor::of({std::ssize(*shape)}, *shape));
    folded.insert(node.outputs[0]);
  }
  return folded;
}

bool bloats(const Node& node, const Graph& graph) {
  constexpr size_t kMostNewElements = 1 << 18;
  if (!is_one_of(node.op_type, {"Expand", "Tile", "ConstantOfShape", "Range", "EyeLike"})) {
    return false;
  }
  const Shape* shape = graph.shape(node.outputs[0]);
  return !is_fixed(shape) || element_count(*shape) > kMostNewElements;
}

/// The results of nodes that read constants alone, as far as other nodes need them.
std::vector<std::string> foldable_tensors(const Graph& graph) {
  const GraphIndex index(graph);
  NameSet known;
  const auto is_known = [&](const std::string& name) {
    return graph.constant(name) || known.contains(name);
  };
  const auto stays = [&](const std::string& name) {
    return index.is_output(name) || !holds_numbers(graph, name);
  };
  for (const Node& node : graph.nodes) {
    const bool is_custom = !is_one_of(node.domain, {"", "ai.onnx.ml", "com.microsoft"});
    if (is_custom || is_random(node.op_type) || quantizes(node) || dequantizes(node) ||
        node.has_subgraphs() || bloats(node, graph) || std::ranges::any_of(node.outputs, stays) ||
        !std::ranges::all_of(node.reads(), is_known)) {
      continue;
    }
    known.insert(node.outputs.begin(), node.outputs.end());
  }
  known.erase("");
  const auto stays_behind = [&](const Node* reader) {
    return std::ranges::none_of(reader->outputs, is_known);
  };
  std::vector<std::string> needed;
  for (const std::string& name : known) {
    if (std::ranges::any_of(index.readers(name), stays_behind)) needed.push_back(name);
  }
  return needed;
}

NameSet fold_values(Model& model, const Runtime& runtime) {
  const std::vector<std::string> wanted = foldable_tensors(model.graph);
  const Runner runner(runtime, model, wanted, {.optimize = false});
  for (auto& [name, value] : runner.run({})) model.graph.constants.emplace(name, std::move(value));
  return {wanted.begin(), wanted.end()};
}

void drop_writers(Graph& graph, const NameSet& tensors) {
  const auto is_folded = [&](const std::string& name) { return tensors.contains(name); };
  std::erase_if(graph.nodes,
                [&](const Node& node) { return std::ranges::any_of(node.outputs, is_folded); });
  drop_unused(graph);
}

Branches constant_conditions(const Graph& graph) {
  Branches taken;
  for (const Node& node : graph.nodes) {
    const Tensor* condition = is_branching(node) ? graph.constant(node.input(0)) : nullptr;
    if (!condition || condition->size() != 1) continue;
    taken.emplace(node.outputs[0], to_vector<int64_t>(*condition)[0] != 0);
  }
  return taken;
}

}  // namespace

size_t fold_constants(Model& model, const Runtime& runtime) {
  Graph& graph = model.graph;
  size_t folded = 0;
  // New constants settle more shapes, and those give more constants.
  for (size_t before = SIZE_MAX; before != folded;) {
    before = folded;
    infer_static_types(model);
    const size_t nodes = graph.nodes.size();
    drop_writers(graph, fold_shapes(graph));
    drop_writers(graph, fold_values(model, runtime));
    const Branches taken = constant_conditions(graph);
    folded += nodes - graph.nodes.size() + taken.size();
    graph = inline_branches(std::move(graph), taken);
  }
  return folded;
}

}  // namespace quantscope::passes
