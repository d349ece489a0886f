#include "core/encodings/writing/operator_writer.h"

#include <algorithm>
#include <array>
#include <utility>

#include "core/encodings/packed_weights.h"
#include "core/tensor/convert.h"
#include "core/tensor/layout.h"

namespace quantscope::inline encodings {
namespace {

Node runtime_operator(Node node, std::string op_type, std::vector<std::string> inputs) {
  while (inputs.back().empty()) inputs.pop_back();
  return {std::move(node.name), std::move(op_type),      "com.microsoft",
          std::move(inputs),    std::move(node.outputs), std::move(node.attributes)};
}

}  // namespace

std::vector<Node> OperatorWriter::nodes_for(const Node& node) {
  const size_t operand = node.is("Gather") ? 0 : 1;
  const Encoding* weight = constants_.encoding_of_weight(node.input(operand));
  if (weight && weight->packing && (node.is("Gather") || node.is("MatMul")))
    return packed(node, operand);
  if (weight && node.is("Gather") && can_gather_codes(node, *weight)) return gathered_codes(node);
  if (!encodings_.is_dynamic(node.outputs[0])) return {};
  if (node.is("Identity")) {
    std::vector<Node> nodes;
    const Coded& x = dynamic_codes_of(node.input(0), nodes);
    nodes.push_back(
        {node.name, "DequantizeLinear", "", {x.codes, x.scale, x.zero_point}, node.outputs});
    return nodes;
  }

  const auto has_codes = [&](std::initializer_list<size_t> operands) {
    return std::ranges::all_of(operands, [&](size_t each) {
      const Encoding* encoding = constants_.encoding_of_weight(node.input(each));
      return node.input(each).empty() || (encoding && bits_of(encoding->type) == 8);
    });
  };
  if (node.op_type == "EmbedLayerNormalization")
    return has_codes({2, 3, 4, 5, 6}) ? std::vector{embedding(node)} : std::vector<Node>();
  if (node.is("LSTM"))
    return has_codes({1, 2}) ? std::vector{recurrent(node)} : std::vector<Node>();
  if (!has_codes({1})) return {};
  return node.op_type == "Attention" ? attention(node) : product(node);
}

bool OperatorWriter::can_gather_codes(const Node& gather, const Encoding& table) const {
  return constants_.values_of(gather.input(0)).rank() == 2 && gather.get<int64_t>("axis", 0) == 0 &&
         !table.per_tensor() && table.axis == 1 && table.block_size == 0 &&
         is_integer(table.type) && bits_of(table.type) == 8 && table.spare == SpareCodes() &&
         !encodings_.has_float16_scales;
}

/// ONNX Runtime would decode the whole table for every run, so the rows are taken first.
std::vector<Node> OperatorWriter::gathered_codes(Node gather) {
  const Coded& table = constants_.codes_of(gather.input(0));
  const std::string rows = constants_.fresh(gather.outputs[0] + "_quantized");
  Node decoder{constants_.fresh(gather.outputs[0] + "_DequantizeLinear"),
               "DequantizeLinear",
               "",
               {rows, table.scale, table.zero_point},
               std::exchange(gather.outputs, {rows}),
               {{"axis", int64_t{-1}}}};
  gather.inputs[0] = table.codes;
  return {std::move(gather), std::move(decoder)};
}

const Coded& OperatorWriter::dynamic_codes_of(const std::string& input, std::vector<Node>& nodes) {
  const auto [entry, is_new] = dynamic_.try_emplace(input);
  Coded& x = entry->second;
  if (is_new) {
    x = {constants_.fresh(input + "_quantized"), constants_.fresh(input + "_scale"),
         constants_.fresh(input + "_zero_point")};
    nodes.push_back({constants_.fresh(input + "_QuantizeLinear"),
                     "DynamicQuantizeLinear",
                     "",
                     {input},
                     {x.codes, x.scale, x.zero_point}});
  }
  return x;
}

/// y = (x_q − x_zero)·(w_q − w_zero) · x_scale·w_scale + bias
std::vector<Node> OperatorWriter::product(const Node& node) {
  std::vector<Node> nodes;
  const Coded& x = dynamic_codes_of(node.input(0), nodes);
  const std::string& weight = node.input(1);
  Coded w = constants_.codes_of(weight);
  const Encoding& encoding = *constants_.encoding_of_weight(weight);
  const auto by_channel = [&](const Tensor& numbers) {
    Shape shape(constants_.values_of(weight).rank() - 1, 1);
    shape[0] = static_cast<int64_t>(numbers.size());
    return numbers.reshaped(std::move(shape));
  };
  if (node.is("Conv") && !encoding.per_tensor()) {
    // ONNX Runtime's ConvInteger takes one zero point, which all channels must therefore share.
    w.scale = constants_.add(
        weight + "_scales", by_channel(Tensor::of({std::ssize(encoding.scales)}, encoding.scales)));
    w.zero_point = constants_.add(
        weight + "_zero", convert(Tensor::of<float>({}, {encoding.zero_points[0]}), encoding.type));
  }

  const std::string& output = node.outputs[0];
  const std::string sums = constants_.fresh(output + "_quantized");
  const std::string widened = constants_.fresh(output + "_cast");
  const std::string scales = constants_.fresh(output + "_scales");
  nodes.push_back({.op_type = "Mul", .inputs = {x.scale, w.scale}, .outputs = {scales}});
  nodes.push_back({node.name,
                   node.op_type + "Integer",
                   "",
                   {x.codes, w.codes, x.zero_point, w.zero_point},
                   {sums},
                   node.attributes});
  nodes.push_back(cast_node(sums, widened, ElementType::float32));
  nodes.push_back({.op_type = "Mul", .inputs = {widened, scales}, .outputs = {output}});
  if (const std::string& bias = node.input(2); !bias.empty()) {
    const std::string unbiased = nodes.back().outputs[0] = constants_.fresh(output + "_product");
    nodes.push_back(
        {.op_type = "Add",
         .inputs = {unbiased, constants_.add(bias, by_channel(constants_.values_of(bias)))},
         .outputs = {output}});
  }
  return nodes;
}

std::vector<Node> OperatorWriter::attention(const Node& node) {
  std::vector<Node> nodes;
  const Coded& x = dynamic_codes_of(node.input(0), nodes);
  const Coded& w = constants_.codes_of(node.input(1));
  nodes.push_back(runtime_operator(node, "QAttention",
                                   {x.codes, w.codes, node.input(2), x.scale, w.scale,
                                    node.input(3), x.zero_point, w.zero_point, node.input(4)}));
  return nodes;
}

/// Its weights are [directions, inputs, gates], with scales for each direction, or each gate too.
Node OperatorWriter::recurrent(Node node) {
  constexpr std::array<int64_t, 3> kOrder = {0, 2, 1};
  constexpr size_t kFloatOperands = 8;
  std::vector<std::string> inputs = node.inputs;
  inputs.resize(kFloatOperands);
  for (const size_t operand : {1, 2}) {
    const std::string& name = node.input(operand);
    const Encoding& encoding = *constants_.encoding_of_weight(name);
    const Tensor& values = constants_.values_of(name);
    const int64_t directions = values.shape()[0];
    const int64_t each = std::max<int64_t>(std::ssize(encoding.scales) / directions, 1);
    const auto parameter = [&](std::vector<float> numbers) {
      numbers.resize(directions * each, float{numbers[0]});
      return Tensor::of(each == 1 ? Shape{directions} : Shape{directions, each}, numbers);
    };
    inputs[operand] =
        constants_.add_codes(name, transpose(nearest_codes(values, encoding), kOrder), true);
    inputs.push_back(constants_.add(name + "_scale", parameter(encoding.scales)));
    inputs.push_back(constants_.add(name + "_zero_point",
                                    convert(parameter(encoding.zero_points), encoding.type)));
  }
  return runtime_operator(std::move(node), "DynamicQuantizeLSTM", std::move(inputs));
}

Node OperatorWriter::embedding(Node node) {
  std::vector<std::string> inputs = node.inputs;
  inputs.resize(18);
  for (size_t table = 2; table < 7; ++table) {
    if (inputs[table].empty()) continue;
    const Coded& coded = constants_.codes_of(node.input(table));
    std::tie(inputs[table], inputs[table + 6], inputs[table + 11]) =
        std::tie(coded.codes, coded.scale, coded.zero_point);
  }
  return runtime_operator(std::move(node), "QEmbedLayerNormalization", std::move(inputs));
}

/// A head that is tied to the embedding table has the table's bytes, in another shape.
std::optional<std::string> OperatorWriter::same_bytes_as(const Tensor& value,
                                                         const std::string& wish,
                                                         std::vector<Node>& nodes) {
  for (const auto& [name, stored] : table_parts_) {
    if (stored.type() != value.type() || stored.chars() != value.chars()) continue;
    if (stored.shape() == value.shape()) return name;
    const Tensor shape = Tensor::of({std::ssize(value.shape())}, value.shape());
    nodes.push_back({.op_type = "Reshape",
                     .inputs = {name, constants_.add(wish + "_shape", shape)},
                     .outputs = {constants_.fresh(wish + "_tied")}});
    return nodes.back().outputs[0];
  }
  return std::nullopt;
}

std::vector<Node> OperatorWriter::packed(const Node& node, size_t operand) {
  std::vector<Node> nodes;
  const std::string& name = node.input(operand);
  const auto [entry, is_new] = packed_.try_emplace(name);
  if (is_new) {
    const Encoding& encoding = *constants_.encoding_of_weight(name);
    auto [reader, operands] =
        pack_weight(node, {nearest_codes(constants_.values_of(name), encoding), encoding});
    while (!operands.back()) operands.pop_back();
    constexpr std::array kSuffixes = {"", "", "_scales", "_zero_points", "_groups"};
    for (size_t at = 0; at < operands.size(); ++at) {
      std::string& input = reader.inputs.emplace_back();
      const std::optional<Tensor>& value = operands[at];
      if (!value) continue;
      input = same_bytes_as(*value, name, nodes).value_or("");
      if (!input.empty()) continue;
      input = at == operand ? constants_.add_codes(name, *value, true)
                            : constants_.add(name + kSuffixes[at], *value);
      if (node.is("Gather")) table_parts_.emplace(input, *value);
    }
    entry->second = std::move(reader);
  }
  Node& reader = nodes.emplace_back(entry->second);
  reader.name = node.name;
  reader.inputs[1 - operand] = node.input(1 - operand);
  reader.outputs = node.outputs;
  return nodes;
}

}  // namespace quantscope::inline encodings
