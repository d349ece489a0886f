#include "core/encodings/form.h"

#include "core/encodings/quantized_operators.h"
#include "core/graph/operators.h"

namespace quantscope::inline encodings {

std::string form_of(const Graph& graph) {
  bool integer_operators = false;
  bool dynamic = false;
  bool activations = false;
  bool weights = false;
  std::map<ElementType, size_t> elements;
  for_each_graph(graph, [&](const Graph& part) {
    for (const Node& node : part.nodes) {
      const std::string& op = node.op_type;
      integer_operators |= op.starts_with("QLinear") || op == "QGemm";
      dynamic |= op.starts_with("DynamicQuantize");
      activations |= quantizes(node) && !part.constant(node.input(0));
      weights |= dequantizes(node) || is_one_of(op, {"MatMulNBits", "GatherBlockQuantized"});
    }
    for (const auto& [name, tensor] : part.constants) elements[tensor.type()] += tensor.size();
  });
  if (integer_operators) return "QOperator";
  if (dynamic) return "dynamic";
  if (activations) return "Q/DQ";
  if (weights) return "weights only";
  const ElementType input =
      graph.inputs.empty() ? ElementType::undefined : graph.element_type(graph.inputs[0]);
  for (const ElementType half : {ElementType::float16, ElementType::bfloat16}) {
    if (input == half || elements[half] > elements[ElementType::float32]) {
      return std::string(name_of(half));
    }
  }
  return "float32";
}

}  // namespace quantscope::inline encodings
