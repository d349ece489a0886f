// Every tensor of codes becomes a tensor of the numbers that they stand for, under the same name,
// unless an opaque node needs it. Quantizers thus become Identity nodes, most of which are dropped.

#include "core/encodings/lifting/decode_model.h"

#include <algorithm>
#include <array>
#include <format>
#include <ranges>

#include "core/base/error.h"
#include "core/base/strings.h"
#include "core/encodings/float16.h"
#include "core/encodings/lifting/channels_first.h"
#include "core/encodings/lifting/encoding_table.h"
#include "core/encodings/lifting/idle_nodes.h"
#include "core/encodings/lifting/lifted_nodes.h"
#include "core/encodings/packed_weights.h"
#include "core/graph/constants.h"
#include "core/graph/edit.h"
#include "core/graph/operators.h"
#include "core/tensor/layout.h"

namespace quantscope::inline encodings {
namespace {

/// A block of zeros may have the scale 0, under which no code could be found again.
void replace_zero_scales(Encoding& encoding) {
  for (size_t i = 0; i < encoding.scales.size(); ++i) {
    if (encoding.scales[i] != 0) continue;
    encoding.scales[i] = 0x1p-14F;
    if (encoding.levels.empty())
      encoding.zero_points[i] = static_cast<float>(middle_of(encoding.codes()));
  }
}

bool has_float16_scales(const Graph& graph) {
  const GraphIndex index(graph);
  return std::ranges::any_of(graph.nodes, [&](const Node& node) {
    const std::optional<Tensor> scale =
        codes_of(node) ? constant_value(index, node.input(1)) : std::nullopt;
    return scale && scale->type() == ElementType::float16;
  });
}

class Decoder {
 public:
  Decoder(const Model& model, const NameSet& half)
      : model_(model),
        index_(model.graph),
        codes_(find_all_encodings(index_)),
        lifted_(lift_nodes(index_, codes_)),
        names_(model.graph),
        result_{model} {
    for (const std::string& node : half) result_.encodings.nodes[node] = {ElementType::float16};
    for (const Node& node : model.graph.nodes) {
      if (!lifted(node).is_opaque) continue;
      for (const std::string& name : node.reads()) undecoded_.insert(name);
      undecoded_.insert(node.outputs.begin(), node.outputs.end());
    }
    std::erase_if(undecoded_, [&](const auto& name) { return !codes_.contains(name); });
  }

  EncodedModel run() && {
    decode_tensors();
    for (const Node& node : model_.graph.nodes | std::views::reverse) {
      if (lifted(node).is_opaque) continue;
      if (!packed_weight_of(node).empty()) decode_packed_weight(node);
      if (lifted(node).kind == LiftedNode::Kind::quantizer) join_to_quantizer(node);
    }
    graph().nodes.clear();
    for (const Node& node : model_.graph.nodes) add(node, lifted(node));
    drop_unused(graph());
    drop_idle_quantizers(result_, std::move(quantizers_));
    fold_into_weights(result_);
    const GraphIndex index(graph());
    std::erase_if(result_.encodings.opaque,
                  [&](const auto& name) { return !index.producer(name); });
    return std::move(result_);
  }

 private:
  Graph& graph() { return result_.model.graph; }
  ByName<Encoding>& table() { return result_.encodings.tensors; }
  const LiftedNode& lifted(const Node& node) const { return lifted_[index_.position(node)]; }

  [[noreturn]] void refuse_weight(const std::string& name) const {
    throw InputError(model_.path, std::format("the scales of '{}' do not fit its shape", name),
                     "Quantize the model again");
  }

  void decode_tensors() {
    for (const auto& [name, encoding] : codes_) {
      if (undecoded_.contains(name)) continue;
      table().emplace(name, encoding);
      if (index_.is_output(name) || std::ranges::count(graph().inputs, name) > 0) {
        result_.encodings.coded_ends.insert(name);
        graph().types[name].element = ElementType::float32;
      } else {
        graph().types.erase(name);
      }
      const std::optional<Tensor> codes = constant_value(index_, name);
      if (!codes) continue;
      if (!encoding.fits(codes->shape())) refuse_weight(name);
      graph().constants[name] = dequantize(*codes, encoding);
    }
  }

  void decode_packed_weight(const Node& reader) {
    const std::string& name = packed_weight_of(reader);
    std::optional<CodedWeight> weight = unpack_weight(reader, index_);
    if (!weight) refuse_weight(name);
    graph().constants[name] = dequantize(weight->codes, weight->encoding);
    graph().types.erase(name);
    replace_zero_scales(weight->encoding);
    table()[name] = std::move(weight->encoding);
  }

  /// A Cast or a Clip on codes hands its encoding to the quantizer before it.
  void join_to_quantizer(const Node& node) {
    const std::string& output = node.outputs[0];
    if (codes_of(node) || !index_.sole_reader(node.input(0)) || graph().constant(output) ||
        index_.is_output(output))
      return;
    if (auto entry = table().extract(output)) table()[node.input(0)] = std::move(entry.mapped());
  }

  void add(const Node& node, const LiftedNode& lifted) {
    const std::string& output = node.outputs[0];
    if (lifted.is_opaque) return add_opaque(node);
    if (lifted.kind == LiftedNode::Kind::helper || graph().constant(output)) return;
    if (lifted.quantized) return add_operator(node, *lifted.quantized);
    if (lifted.kind != LiftedNode::Kind::quantizer) return add_plain(node);
    if (decodes_dynamic_codes(node, index_)) {
      graph().nodes.push_back(
          {"", "Identity", "", index_.producer(node.input(0))->inputs, {output}});
      result_.encodings.nodes[output] = {ElementType::uint8};
      return;
    }
    graph().nodes.push_back({"", "Identity", "", {node.input(0)}, {output}});
    quantizers_.insert(output);
  }

  void add_opaque(Node node) {
    result_.encodings.opaque.insert(node.outputs[0]);
    graph().nodes.push_back(std::move(node));
  }

  /// On codes, a Pad's value and a Clip's limits are codes too.
  void add_plain(Node node) {
    const auto entry = table().find(node.outputs[0]);
    const bool is_on_codes = entry != table().end();
    const auto decode_operand = [&](size_t operand, bool is_zero_by_default) {
      if (node.input(operand).empty() && !is_zero_by_default) return;
      const Tensor code = constant_value(index_, node.input(operand))
                              .value_or(Tensor::zeros(ElementType::int8, {}));
      node.inputs.resize(std::max(node.inputs.size(), operand + 1));
      node.inputs[operand] = names_.fresh(node.outputs[0] + "_limit");
      graph().constants[node.input(operand)] = dequantize(code, entry->second);
    };
    // Only a table can be stored with a scale for each feature; its rows need no quantizer.
    if (is_on_codes && node.is("Gather") && !entry->second.per_tensor()) table().erase(entry);
    if (is_on_codes && node.is("Pad")) decode_operand(2, true);
    if (is_on_codes && clamps(node.op_type)) {
      decode_operand(1, node.is("Relu"));
      decode_operand(2, false);
      node.op_type = "Clip";
      entry->second.spare = codes_.at(node.input(0)).spare;
    }
    graph().nodes.push_back(std::move(node));
  }

  /// Without what only the quantized operator has.
  Node float_form(const Node& original, const QuantizedOperator& quantized) {
    Node node = quantized.float_node;
    if (!is_one_of(node.op_type, {"Attention", "EmbedLayerNormalization"})) node.domain.clear();
    node.attributes.erase("opset");
    if (node.is("MatMul")) node.attributes.clear();
    if (node.is("Gather")) node.attributes = {{"axis", original.get<int64_t>("gather_axis", 0)}};
    if (node.is("Softmax")) node.attributes.emplace("axis", int64_t{-1});
    if (node.is("LSTM")) {
      node.attributes.erase("transB");
      for (const size_t operand : {1, 2}) turn_recurrent_weight(node.input(operand));
    }
    while (node.inputs.back().empty()) node.inputs.pop_back();
    if (reads_dynamic_codes(original)) node.inputs[0] = index_.producer(node.inputs[0])->input(0);
    return node;
  }

  void turn_recurrent_weight(const std::string& name) {
    constexpr std::array<int64_t, 3> kOrder = {0, 2, 1};
    Tensor& weight = graph().constants.at(name);
    Encoding& encoding = table().at(name);
    if (encoding.packing) return;  // another layer has the same weight
    if (weight.rank() != kOrder.size()) refuse_weight(name);
    encoding = transposed(encoding, weight.shape(), kOrder);
    encoding.packing.emplace();
    weight = transpose(weight, kOrder);
  }

  void add_operator(const Node& original, const QuantizedOperator& quantized) {
    Node node = float_form(original, quantized);
    std::optional<Node> encoder;
    for (const CodedOperand& operand : quantized.coded) {
      if (!undecoded_.contains(operand.tensor)) continue;
      const std::string numbers = names_.fresh(operand.tensor + "_float");
      if (operand.tensor == node.outputs[0]) {
        encoder = Node{"",
                       "QuantizeLinear",
                       "",
                       {numbers, operand.scale, operand.zero_point},
                       {std::exchange(node.outputs[0], numbers)}};
      } else {
        std::ranges::replace(node.inputs, operand.tensor, numbers);
        add_opaque({"",
                    "DequantizeLinear",
                    "",
                    {operand.tensor, operand.scale, operand.zero_point},
                    {numbers}});
      }
    }
    ByName<Encoding>& nodes = result_.encodings.nodes;
    std::optional<Node> bias;
    if (node.is("MatMul") && node.inputs.size() > 2) {
      const std::string product = names_.fresh(node.outputs[0] + "_product");
      bias = Node{"", "Add", "", {product, node.input(2)}, std::exchange(node.outputs, {product})};
      node.inputs.resize(2);
      if (nodes.contains(bias->outputs[0])) nodes[product] = nodes.at(bias->outputs[0]);
    }
    if (quantized.is_dynamic) nodes[first_result(node)] = {ElementType::uint8};
    graph().nodes.push_back(std::move(node));
    if (bias) graph().nodes.push_back(std::move(*bias));
    if (encoder) add_opaque(std::move(*encoder));
  }

  /// A node goes by its first output, which an LSTM may leave out.
  const std::string& first_result(Node& node) {
    if (node.outputs[0].empty()) node.outputs[0] = names_.fresh(node.outputs.back() + "_steps");
    return node.outputs[0];
  }

  const Model& model_;
  GraphIndex index_;
  ByName<Encoding> codes_;
  std::vector<LiftedNode> lifted_;
  Names names_;
  NameSet undecoded_;   ///< the codes that opaque nodes read or write
  NameSet quantizers_;  ///< by the outputs of their Identity nodes
  EncodedModel result_;
};

}  // namespace

EncodedModel decode_model(Model model) {
  const bool has_half_scales = has_float16_scales(model.graph);
  separate_shared_codes(model.graph);
  put_channels_first(model.graph);
  const NameSet half = widen_to_float32(model);
  EncodedModel decoded = Decoder(model, half).run();
  decoded.encodings.has_float16_scales = has_half_scales;
  return decoded;
}

EncodedModel decode_fully(Model model) {
  EncodedModel decoded = decode_model(std::move(model));
  if (!decoded.encodings.opaque.empty()) refuse_opaque(decoded);
  return decoded;
}

std::string opaque_operators(const EncodedModel& model) {
  NameSet all;
  for (const Node& node : model.model.graph.nodes) {
    if (model.encodings.opaque.contains(node.outputs[0])) all.insert(node.op_type);
  }
  // These are mostly opaque only because of a neighbour, which is the one to name.
  NameSet causes = all;
  std::erase_if(causes, [](const std::string& op) {
    return op.ends_with("uantizeLinear") || rearranges(op) || op == "Cast" || op == "Mul";
  });
  const NameSet& named = causes.empty() ? all : causes;
  return join(std::vector(named.begin(), named.end()));
}

void refuse_opaque(const EncodedModel& model) {
  throw InputError(
      model.model.path,
      "it computes on codes in a way that Quantscope cannot edit, with " + opaque_operators(model),
      "Give a Q/DQ model with constant scales, or the float model that it was made from");
}

}  // namespace quantscope::inline encodings
