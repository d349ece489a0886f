#include "core/passes/shared_constants.h"

#include <format>

#include "core/graph/edit.h"
#include "core/passes/operands.h"

namespace quantscope::passes {

Rewrite copy_shared_constants(NameSet operators, std::optional<size_t> operand) {
  return in_every_graph([operators = std::move(operators), operand](const PassContext& context) {
    Graph& graph = context.model.graph;
    read_constants_directly(graph);
    Names names(graph);
    ByName<size_t> uses;
    for (Node& node : graph.nodes) {
      for (size_t i = 0; operators.contains(node.op_type) && i < node.inputs.size(); ++i) {
        std::string& name = node.inputs[i];
        const Tensor* constant = graph.constant(name);
        if (!constant || operand.value_or(i) != i || ++uses[name] == 1) continue;
        name = names.fresh(std::format("duplicated{}{}", name, uses[name]));
        graph.constants.emplace(name, *constant);
        context.outcome.did({"made", "new initializer"}, name);
      }
    }
  });
}

}  // namespace quantscope::passes
