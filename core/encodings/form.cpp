#include "core/encodings/form.h"

#include <array>

#include "core/encodings/lifting/quantized_operators.h"
#include "core/encodings/packed_weights.h"
#include "core/graph/operators.h"

namespace quantscope::inline encodings {
namespace {

/// Whether a node does more with a float16 constant or Cast than to convert it back.
bool computes_in_float16(const Graph& graph) {
  NameSet narrowed;
  const auto is_half = [&](const std::string& name) {
    return narrowed.contains(name) || graph.element_type(name) == ElementType::float16;
  };
  for (const Node& node : graph.nodes) {
    if (!node.is("Cast") && std::ranges::any_of(node.inputs, is_half)) return true;
    if (node.is("Cast") &&
        element_type_from_onnx(node.get<int64_t>("to", 0)) == ElementType::float16)
      narrowed.insert(node.outputs[0]);
  }
  return false;
}

}  // namespace

Form form_of(const Graph& graph) {
  bool integer_operators = false;
  bool dynamic = false;
  bool given_codes = false;
  bool activations = false;
  bool weights = false;
  std::map<ElementType, size_t> elements;
  for_each_graph(graph, [&](const Graph& part) {
    for (const Node& node : part.nodes) {
      const std::string& op = node.op_type;
      integer_operators |= op.starts_with("QLinear") || op == "QGemm";
      dynamic |= op.starts_with("DynamicQuantize") ||
                 Packing{node.get<int64_t>("accuracy_level", 0)}.rounds_input_to_int8();
      given_codes |= reads_dynamic_codes(node);
      activations |= quantizes(node) && !part.constant(node.input(0));
      weights |=
          dequantizes(node) || !packed_weight_of(node).empty() || op == "QEmbedLayerNormalization";
    }
    for (const auto& [name, tensor] : part.constants) elements[tensor.type()] += tensor.size();
  });
  if (integer_operators) return Form::qoperator;
  if (dynamic) return Form::dynamic;
  if (activations) return Form::qdq;
  if (weights) return Form::weights_only;
  // In a nested graph, the quantizer may lie outside.
  if (given_codes) return Form::dynamic;
  const ElementType input =
      graph.inputs.empty() ? ElementType::undefined : graph.element_type(graph.inputs[0]);
  const auto prevails = [&](ElementType half) {
    return input == half || elements[half] > elements[ElementType::float32];
  };
  if (prevails(ElementType::float16) || computes_in_float16(graph)) return Form::float16;
  return prevails(ElementType::bfloat16) ? Form::bfloat16 : Form::float32;
}

std::string form_name(Form form) {
  constexpr std::array kNames = {"float32",   "float16", "bfloat16",    "Q/DQ",
                                 "QOperator", "dynamic", "weights only"};
  return kNames[static_cast<size_t>(form)];
}

}  // namespace quantscope::inline encodings
