#include "core/encodings/form.h"

#include <array>

#include "core/encodings/quantized_operators.h"
#include "core/graph/operators.h"

namespace quantscope::inline encodings {

Form form_of(const Graph& graph) {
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
  if (integer_operators) return Form::qoperator;
  if (dynamic) return Form::dynamic;
  if (activations) return Form::qdq;
  if (weights) return Form::weights_only;
  const ElementType input =
      graph.inputs.empty() ? ElementType::undefined : graph.element_type(graph.inputs[0]);
  const auto prevails = [&](ElementType half) {
    return input == half || elements[half] > elements[ElementType::float32];
  };
  if (prevails(ElementType::float16)) return Form::float16;
  return prevails(ElementType::bfloat16) ? Form::bfloat16 : Form::float32;
}

std::string form_name(Form form) {
  constexpr std::array kNames = {"float32",   "float16", "bfloat16",    "Q/DQ",
                                 "QOperator", "dynamic", "weights only"};
  return kNames[static_cast<size_t>(form)];
}

}  // namespace quantscope::inline encodings
