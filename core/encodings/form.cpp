#include "core/encodings/form.h"

#include "core/encodings/quantized_operators.h"
#include "core/graph/operators.h"

namespace quantscope {

std::string form_of(const Graph& graph) {
  bool integer_operators = false;
  bool dynamic = false;
  bool activations = false;
  bool weights = false;
  size_t half_elements = 0;
  size_t float_elements = 0;
  for_each_graph(graph, [&](const Graph& part) {
    for (const Node& node : part.nodes) {
      const std::string& op = node.op_type;
      integer_operators |= op.starts_with("QLinear") || op == "QGemm";
      dynamic |= op.starts_with("DynamicQuantize");
      activations |= quantizes(node) && !part.constant(node.input(0));
      weights |= dequantizes(node) || is_one_of(op, {"MatMulNBits", "GatherBlockQuantized"});
    }
    for (const auto& [name, tensor] : part.constants) {
      if (tensor.type() == ElementType::float16) half_elements += tensor.size();
      if (tensor.type() == ElementType::float32) float_elements += tensor.size();
    }
  });
  if (integer_operators) return "QOperator";
  if (dynamic) return "dynamic";
  if (activations) return "Q/DQ";
  if (weights) return "weights only";
  const bool half_input =
      !graph.inputs.empty() && graph.element_type(graph.inputs[0]) == ElementType::float16;
  return half_input || half_elements > float_elements ? "float16" : "float32";
}

}  // namespace quantscope
