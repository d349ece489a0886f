#include "core/encodings/lifting/encoding_table.h"

#include <ranges>

#include "core/encodings/lifting/quantized_operators.h"
#include "core/graph/constants.h"
#include "core/graph/edit.h"
#include "core/graph/operators.h"
#include "core/tensor/convert.h"

namespace quantscope::inline encodings {
namespace {

bool holds_codes(ElementType type) { return is_integer(type) || is_minifloat(type); }

/// Its scales are [directions] or [directions, gates], and it is [directions, inputs, gates].
void lay_out_by_direction(const Shape& scales, const Shape* weight, Encoding& encoding) {
  if (scales.size() < 2) {
    encoding.axis = 0;
  } else if (scales[0] > 1 && weight && weight->size() == 3) {
    encoding.axis = 1;
    encoding.block_size = (*weight)[1];
  }
}

std::optional<Encoding> resolve(const CodedOperand& operand, const GraphIndex& index) {
  const std::optional<Tensor> scale = constant_value(index, operand.scale);
  if (!scale || !is_float(scale->type()) || scale->size() == 0) return std::nullopt;
  Encoding encoding{.type = index.graph().element_type(operand.tensor),
                    .scales = to_vector<float>(*scale),
                    .zero_points = {0},
                    .axis = operand.axis,
                    .block_size = operand.block_size};
  if (!operand.zero_point.empty()) {
    const std::optional<Tensor> zero_point = constant_value(index, operand.zero_point);
    if (!zero_point || !holds_codes(zero_point->type())) return std::nullopt;
    encoding.type = zero_point->type();
    encoding.zero_points = to_vector<float>(*zero_point);
  }
  if (encoding.zero_points.size() == 1) {
    encoding.zero_points.assign(encoding.scales.size(), float{encoding.zero_points[0]});
  }
  if (!operand.second_scale.empty()) {
    const std::optional<Tensor> factor = constant_value(index, operand.second_scale);
    if (!factor || !is_float(factor->type()) || factor->size() != 1) return std::nullopt;
    const float value = to_vector<float>(*factor)[0] * operand.factor;
    for (float& each : encoding.scales) each *= value;
  }
  if (const Node* writer = index.producer(operand.tensor);
      encoding.type == ElementType::undefined && writer && quantizes(*writer)) {
    encoding.type = element_type_from_onnx(
        writer->get("output_dtype", static_cast<int64_t>(ElementType::uint8)));
  }
  const Tensor* constant = index.graph().constant(operand.tensor);
  if (operand.by_direction)
    lay_out_by_direction(scale->shape(), constant ? &constant->shape() : nullptr, encoding);
  if (encoding.block_size > 0 && !constant) encoding.block_counts = scale->shape();
  if (!holds_codes(encoding.type)) return std::nullopt;
  return encoding;
}

std::vector<CodedOperand> coded_operands(const Node& node, const GraphIndex& index) {
  if (const std::optional<CodedOperand> codes = codes_of(node)) return {*codes};
  std::optional<QuantizedOperator> quantized = as_quantized_operator(node, index);
  return quantized ? std::move(quantized->coded) : std::vector<CodedOperand>();
}

bool passes_codes_on(const Node& node) {
  return moves_elements(node.op_type) || clamps(node.op_type);
}

/// Rows that are gathered as codes, and then decoded with a scale for each feature, give their
/// table those scales.
void inherit_by_feature(const Node& node, const Graph& graph, ByName<Encoding>& table) {
  if (!node.is("Gather") || node.get<int64_t>("axis", 0) != 0) return;
  const Tensor* codes = graph.constant(node.input(0));
  const auto rows = table.find(node.outputs[0]);
  if (codes && codes->rank() == 2 && rows != table.end() && rows->second.axis == -1 &&
      rows->second.block_size == 0)
    table.emplace(node.input(0), rows->second).first->second.axis = 1;
}

/// Exporters put a Cast between a quantizer and its dequantizer, and a Clip to use fewer codes.
void follow_casts_and_clips(const GraphIndex& index, ByName<Encoding>& table) {
  for (const Node& node : index.graph().nodes) {
    if (!node.is("Clip") && !is_idle_cast(node, index.graph())) continue;
    const auto before = table.find(node.input(0));
    if (before != table.end()) table.emplace(node.outputs[0], before->second);
    const auto after = table.find(node.outputs[0]);
    if (after == table.end()) continue;
    Encoding& encoding = after->second;
    Range codes = (before == table.end() ? encoding : before->second).codes();
    if (const auto bounds = node.is("Clip") ? clamp_bounds(node, index) : std::nullopt)
      codes = {std::clamp(bounds->min, codes.min, codes.max),
               std::clamp(bounds->max, codes.min, codes.max)};
    encoding.spare = {static_cast<int>(codes.min - lowest_of(encoding.type)),
                      static_cast<int>(highest_of(encoding.type) - codes.max)};
  }
}

}  // namespace

bool is_idle_cast(const Node& node, const Graph& graph) {
  return node.is("Cast") &&
         graph.element_type(node.input(0)) == element_type_from_onnx(node.get<int64_t>("to", 0));
}

void separate_shared_codes(Graph& graph) {
  struct Use {
    size_t node;
    std::string codes;
    Encoding encoding;
  };
  std::vector<Use> uses;
  const GraphIndex index(graph);
  for (const Node& node : graph.nodes) {
    for (const CodedOperand& operand : coded_operands(node, index)) {
      if (!graph.constant(operand.tensor) || index.readers(operand.tensor).size() < 2) continue;
      if (std::optional<Encoding> encoding = resolve(operand, index))
        uses.push_back({index.position(node), operand.tensor, std::move(*encoding)});
    }
  }
  if (uses.empty()) return;

  Names names(graph);
  ByName<std::vector<std::pair<Encoding, std::string>>> copies;
  for (const auto& [node, codes, encoding] : uses) {
    auto& known = copies[codes];
    auto copy = std::ranges::find(known, encoding, [](const auto& each) { return each.first; });
    if (copy == known.end())
      copy = known.emplace(copy, encoding, known.empty() ? codes : names.fresh(codes));
    graph.constants.emplace(copy->second, graph.constants.at(codes));
    std::vector<std::string>& inputs = graph.nodes[node].inputs;
    if (const auto place = std::ranges::find(inputs, codes); place != inputs.end())
      *place = copy->second;
  }
}

ByName<Encoding> find_encodings(const GraphIndex& index) {
  ByName<Encoding> table = find_all_encodings(index);
  std::erase_if(table, [](const auto& entry) { return !is_integer(entry.second.type); });
  return table;
}

ByName<Encoding> find_all_encodings(const GraphIndex& index) {
  const std::vector<Node>& nodes = index.graph().nodes;
  ByName<Encoding> table;
  const auto add = [&](const CodedOperand& operand) {
    if (operand.tensor.empty() || table.contains(operand.tensor)) return;
    if (auto encoding = resolve(operand, index)) {
      table.emplace(operand.tensor, std::move(*encoding));
    }
  };
  // Readers first: where they disagree with the writer, theirs is the meaning that takes effect.
  for (const Node& node : nodes | std::views::reverse)
    std::ranges::for_each(coded_operands(node, index), add);

  const auto inherit = [&](const std::string& heir, const std::string& from) {
    const auto known = table.find(from);
    if (known != table.end() && known->second.per_tensor()) table.emplace(heir, known->second);
  };
  // Backwards too: a quantized embedding table is dequantized only after its Gather.
  for (const Node& node : nodes) {
    if (!passes_codes_on(node)) continue;
    // A MaxPool's second output holds indices.
    const size_t coded = node.op_type == "Split" ? node.outputs.size() : 1;
    for (const std::string& output : std::span(node.outputs).first(coded)) {
      inherit(output, node.input(0));
    }
  }
  for (const Node& node : nodes | std::views::reverse) {
    if (passes_codes_on(node)) inherit(node.input(0), node.outputs[0]);
    inherit_by_feature(node, index.graph(), table);
  }
  table.erase("");
  follow_casts_and_clips(index, table);
  return table;
}

}  // namespace quantscope::inline encodings
