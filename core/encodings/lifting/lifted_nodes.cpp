// An opaque node needs its codes as integers. The quantizers that write or read those codes, and
// the nodes that move them, are therefore opaque too. A quantized operator beside it is not: it
// can be given a quantizer of its own for that operand.

#include "core/encodings/lifting/lifted_nodes.h"

#include <algorithm>
#include <ranges>

#include "core/encodings/form.h"
#include "core/encodings/lifting/encoding_table.h"
#include "core/encodings/packed_weights.h"
#include "core/graph/constants.h"
#include "core/graph/operators.h"

namespace quantscope::inline encodings {
namespace {

using enum LiftedNode::Kind;

/// Its weights must be constant, and the codes of its input be those of one DynamicQuantizeLinear.
bool can_lift_dynamic(const Node& node, const QuantizedOperator& quantized, const GraphIndex& index,
                      const ByName<Encoding>& codes) {
  const auto is_known = [&](const CodedOperand& operand) {
    return operand.tensor.empty() || operand.tensor == node.input(0) ||
           (codes.contains(operand.tensor) && constant_value(index, operand.tensor));
  };
  if (quantized.coded.empty() || !std::ranges::all_of(quantized.coded, is_known)) return false;
  if (!reads_dynamic_codes(node)) return true;
  const Node* source = index.producer(node.input(0));
  return source && source->is("DynamicQuantizeLinear") && codes.contains(node.input(1)) &&
         std::ranges::count(node.inputs, source->outputs.back()) > 0;
}

bool can_lift(const Node& node, const QuantizedOperator& quantized, const GraphIndex& index,
              const ByName<Encoding>& codes) {
  if (quantized.is_dynamic) return can_lift_dynamic(node, quantized, index, codes);
  if (const std::string& packed = packed_weight_of(node); !packed.empty())
    return constant_value(index, packed) && constant_value(index, node.input(2));
  return std::ranges::all_of(quantized.coded, [&](const CodedOperand& operand) {
    return operand.tensor.empty() || operand.scale.empty() || codes.contains(operand.tensor);
  });
}

/// The node's inputs, captures and outputs that hold codes.
std::vector<std::string> codes_at(const Node& node, const ByName<Encoding>& codes) {
  std::vector<std::string> names = node.reads();
  names.insert(names.end(), node.outputs.begin(), node.outputs.end());
  std::erase_if(names, [&](const std::string& name) { return !codes.contains(name); });
  return names;
}

/// Whether it does to codes what it would do to their numbers, once its limits or its padding are
/// given as numbers.
bool keeps_scale(const Node& node, const GraphIndex& index, const ByName<Encoding>& codes) {
  if (!(moves_elements(node.op_type) || clamps(node.op_type)) || !codes.contains(node.outputs[0]))
    return false;
  const auto is_fixed = [&](size_t operand) {
    return node.input(operand).empty() || constant_value(index, node.input(operand));
  };
  if ((clamps(node.op_type) && !is_fixed(1)) ||
      ((clamps(node.op_type) || node.is("Pad")) && !is_fixed(2)))
    return false;
  const Encoding& result = codes.at(node.outputs[0]);
  const auto is_alike = [&](const std::string& name) {
    const auto entry = codes.find(name);
    return entry != codes.end() && entry->second.scales == result.scales &&
           entry->second.zero_points == result.zero_points;
  };
  return std::ranges::all_of(std::span(node.inputs).first(coded_operand_count(node)), is_alike);
}

/// Whether it is a Cast or a Clip between a quantizer and its dequantizer.
bool extends_quantizer(const Node& node, const GraphIndex& index, const ByName<Encoding>& codes) {
  const bool narrows = node.is("Clip") && clamp_bounds(node, index);
  if ((!narrows && !is_idle_cast(node, index.graph())) || !codes.contains(node.outputs[0]))
    return false;
  const Node* writer = index.producer(node.input(0));
  return !narrows || (writer && (quantizes(*writer) || extends_quantizer(*writer, index, codes)));
}

bool has_quantized_subgraph(const Node& node) {
  return std::ranges::any_of(node.attributes | std::views::values, [](const Attribute& attribute) {
    const auto* nested = std::get_if<std::shared_ptr<const Graph>>(&attribute);
    return nested && has_codes(form_of(**nested));
  });
}

LiftedNode lift_node(const Node& node, const GraphIndex& index, const ByName<Encoding>& codes) {
  if (std::optional<QuantizedOperator> quantized = as_quantized_operator(node, index)) {
    const bool is_opaque = !can_lift(node, *quantized, index, codes);
    return {quantized_operator, std::move(quantized), is_opaque};
  }
  if (decodes_dynamic_codes(node, index)) return {.kind = quantizer};
  if (quantizes(node) || dequantizes(node)) {
    const std::optional<CodedOperand> operand = codes_of(node);
    const bool saturates = node.get<int64_t>("saturate", 1) != 0;
    return {.kind = quantizer,
            .is_opaque = !operand || !codes.contains(operand->tensor) || !saturates};
  }
  if (extends_quantizer(node, index, codes)) return {.kind = quantizer};
  // An integer product that comes this far has no scales that are known.
  if (has_quantized_subgraph(node) || reads_dynamic_codes(node)) return {.is_opaque = true};
  const bool is_harmless = codes_at(node, codes).empty() || reads_shape_only(node) ||
                           constant_value(index, node.outputs[0]) ||
                           keeps_scale(node, index, codes);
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
