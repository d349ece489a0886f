// An opaque node needs its codes as integers. The quantizers that write or read those codes, and
// the nodes that move them, are therefore opaque too. A quantized operator beside it is not: it
// can be given a quantizer of its own for that operand.

#include "core/encodings/lifted_nodes.h"

#include <algorithm>

#include "core/graph/constants.h"
#include "core/graph/operators.h"

namespace quantscope::inline encodings {
namespace {

using enum LiftedNode::Kind;

bool can_lift(const Node& node, const QuantizedOperator& quantized, const GraphIndex& index,
              const ByName<Encoding>& codes) {
  if (node.is("MatMulInteger")) {
    const Node* source = index.producer(node.input(0));
    return source && source->is("DynamicQuantizeLinear") && codes.contains(node.input(1)) &&
           constant_value(index, node.input(1));
  }
  const auto is_known = [&](const CodedOperand& operand) {
    return operand.tensor.empty() || operand.scale.empty() || codes.contains(operand.tensor);
  };
  return (node.op_type.starts_with("QLinear") || node.op_type == "QGemm") &&
         node.get<int64_t>("channels_last", 0) == 0 &&
         std::ranges::all_of(quantized.coded, is_known);
}

/// The node's inputs, captures and outputs that hold codes.
std::vector<std::string> codes_at(const Node& node, const ByName<Encoding>& codes) {
  std::vector<std::string> names = node.reads();
  names.insert(names.end(), node.outputs.begin(), node.outputs.end());
  std::erase_if(names, [&](const std::string& name) { return !codes.contains(name); });
  return names;
}

bool only_moves_codes(const Node& node, const ByName<Encoding>& codes) {
  const bool makes_values =
      node.is("Pad") || is_one_of(node.get<std::string>("mode", ""), {"linear", "cubic"});
  if (!moves_elements(node.op_type) || makes_values || !codes.contains(node.outputs[0]))
    return false;
  const Encoding& result = codes.at(node.outputs[0]);
  const auto is_alike = [&](const std::string& name) {
    const auto entry = codes.find(name);
    return entry != codes.end() && entry->second.scales == result.scales &&
           entry->second.zero_points == result.zero_points;
  };
  return std::ranges::all_of(std::span(node.inputs).first(coded_operand_count(node)), is_alike);
}

LiftedNode lift_node(const Node& node, const GraphIndex& index, const ByName<Encoding>& codes) {
  if (std::optional<QuantizedOperator> quantized = as_quantized_operator(node, index)) {
    const bool is_opaque = !can_lift(node, *quantized, index, codes);
    return {quantized_operator, std::move(quantized), is_opaque};
  }
  if (quantizes(node) || dequantizes(node)) {
    const std::optional<CodedOperand> operand = codes_of(node);
    return {.kind = quantizer, .is_opaque = !operand || !codes.contains(operand->tensor)};
  }
  const bool is_harmless = codes_at(node, codes).empty() || reads_shape_only(node) ||
                           constant_value(index, node.outputs[0]) || only_moves_codes(node, codes);
  return {.is_opaque = !is_harmless};
}

void spread_opacity(std::vector<LiftedNode>& lifted, const GraphIndex& index,
                    const ByName<Encoding>& codes) {
  std::vector<const Node*> open;
  for (const Node& node : index.graph().nodes) {
    if (lifted[index.position(node)].is_opaque) open.push_back(&node);
  }
  while (!open.empty()) {
    const Node& node = *open.back();
    open.pop_back();
    for (const std::string& name : codes_at(node, codes)) {
      std::vector<const Node*> neighbours = index.value_readers(name);
      if (const Node* writer = index.producer(name)) neighbours.push_back(writer);
      const bool is_activation = !constant_value(index, name);
      for (const Node* neighbour : neighbours) {
        LiftedNode& other = lifted[index.position(*neighbour)];
        if (other.is_opaque || (other.kind == quantized_operator && is_activation)) continue;
        other.is_opaque = true;
        open.push_back(neighbour);
      }
    }
  }
}

}  // namespace

std::vector<LiftedNode> lift_nodes(const GraphIndex& index, const ByName<Encoding>& codes) {
  std::vector<LiftedNode> lifted;
  for (const Node& node : index.graph().nodes) lifted.push_back(lift_node(node, index, codes));
  spread_opacity(lifted, index, codes);
  for (const LiftedNode& node : lifted) {
    if (!node.quantized) continue;
    // Several operators may share one product of scales.
    for (const Node* part : node.quantized->helpers) {
      LiftedNode& own = lifted[index.position(*part)];
      own.kind = helper;
      own.is_opaque |= node.is_opaque;
    }
  }
  return lifted;
}

}  // namespace quantscope::inline encodings
