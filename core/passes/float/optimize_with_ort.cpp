// The graph that ONNX Runtime makes at its basic level, at which it keeps to ONNX's own operators.
//
// The model must be float32: the runtime moves, merges and adds quantizers, and wraps float16 in
// Cast nodes for its CPU. It must have all the model's operators, and be able to save a graph.

#include <algorithm>
#include <format>

#include "core/base/optimizing_runtime.h"
#include "core/base/strings.h"
#include "core/encodings/form.h"
#include "core/graph/onnx/onnx_file.h"
#include "core/graph/subgraphs.h"
#include "core/passes/passes.h"
#include "core/run/refusals.h"

namespace quantscope::passes {
namespace {

/// Those that the other graph lacks, going by their operators and results.
size_t nodes_only_in(const Graph& graph, const Graph& other) {
  std::set<std::pair<std::string_view, std::string_view>> known;
  for (const Node* node : all_nodes(other)) known.emplace(node->op_type, node->outputs[0]);
  return std::ranges::count_if(all_nodes(graph), [&](const Node* node) {
    return !known.contains({node->op_type, node->outputs[0]});
  });
}

void optimize(const PassContext& context) {
  Model& model = context.model;
  const auto* runtime = dynamic_cast<const OptimizingRuntime*>(&context.host.runtime);
  if (!runtime) return context.outcome.decline("this build of ONNX Runtime cannot save a graph");
  if (const Form form = form_of(model.graph); form != Form::float32)
    return context.outcome.decline("it is a " + form_name(form) +
                                   " model, whose rounding ONNX Runtime would change");
  Model optimized;
  try {
    runtime->optimize(session_request(model), [&](const Files& files, const std::string& path) {
      optimized = load_model(files, path);
    });
  } catch (const RuntimeError& error) {
    if (!lacks_an_operator(error)) throw;
    return context.outcome.decline("ONNX Runtime lacks one of the model's operators");
  }

  Graph& graph = optimized.graph;
  graph.inputs = model.graph.inputs;
  for (const auto* ends : {&graph.inputs, &graph.outputs}) {
    for (const std::string& name : *ends) graph.types[name] = model.graph.types[name];
  }
  // It imports every domain that it knows, used or not.
  for (const Node* node : all_nodes(graph))
    model.opsets.emplace(node->domain, optimized.opsets[node->domain]);
  const size_t gone = nodes_only_in(model.graph, graph);
  const size_t added = nodes_only_in(graph, model.graph);
  if (gone + added == 0) return;
  context.outcome.did_all(added == 0
                              ? "removed " + counted(gone, "node")
                              : std::format("put {} in place of {}", counted(added, "node"), gone),
                          std::max(gone, added));
  model.graph = std::move(graph);
}

}  // namespace

Pass optimize_with_ort() {
  return {.name = "optimize_with_ort",
          .summary = "Takes the graph as ONNX Runtime optimizes it at its basic level.",
          .looks_for = "node that ONNX Runtime would change",
          .prepare = always(optimize)};
}

}  // namespace quantscope::passes
