#include "core/encodings/lifting/quantized_operators.h"

#include "core/graph/constants.h"
#include "core/graph/operators.h"

namespace quantscope::inline encodings {
namespace {

constexpr size_t kNone = -1;

/// Collects an operator's operands by their positions among its inputs.
class Description {
 public:
  Description(const Node& node, std::string float_op) : node_(node), result_{.float_node = node} {
    result_.float_node.op_type = std::move(float_op);
    result_.float_node.inputs.clear();
  }

  Description& plain(size_t data) {
    result_.float_node.inputs.push_back(node_.input(data));
    return *this;
  }
  Description& coded(size_t data, size_t scale, size_t zero_point, int64_t axis = -1) {
    result_.coded.push_back({node_.input(data), node_.input(scale), node_.input(zero_point), axis});
    return plain(data);
  }
  /// Codes, scale and zero point in a row.
  Description& triple(size_t data, int64_t axis = -1) {
    return coded(data, data + 1, data + 2, axis);
  }
  Description& by_direction() {
    result_.coded.back().by_direction = true;
    return *this;
  }
  Description& dynamic() {
    result_.is_dynamic = true;
    return *this;
  }
  Description& bias(size_t data, size_t input_scale, size_t weight_scale) {
    coded(data, weight_scale, kNone);
    result_.coded.back().second_scale = node_.input(input_scale);
    result_.coded.back().factor = node_.get("alpha", 1.0F);
    return *this;
  }
  /// The output's zero point follows its scale.
  QuantizedOperator output(size_t scale = kNone) {
    if (scale != kNone) {
      result_.coded.push_back({node_.outputs[0], node_.input(scale), node_.input(scale + 1)});
    }
    return std::move(result_);
  }

 private:
  const Node& node_;
  QuantizedOperator result_;
};

std::optional<QuantizedOperator> describe_qlinear(const Node& node) {
  const std::string op = node.op_type.substr(std::string_view("QLinear").size());
  Description as(node, op);
  if (op == "Conv") return as.triple(0).triple(3, 0).bias(8, 1, 4).output(6);
  if (op == "ConvTranspose") return as.triple(0).triple(3, 1).bias(8, 1, 4).output(6);
  if (is_one_of(op, {"MatMul", "Add", "Mul"})) return as.triple(0).triple(3).output(6);
  if (op == "Where") return as.plain(0).triple(1).triple(4).output(7);
  if (op == "Concat") {
    for (size_t data = 2; data < node.inputs.size(); data += 3) as.triple(data);
    return as.output(0);
  }
  if (is_one_of(op, {"Sigmoid", "LeakyRelu", "Softmax", "AveragePool", "GlobalAveragePool",
                     "ReduceMean"})) {
    return as.triple(0).output(3);
  }
  return std::nullopt;
}

const Node* other_operand(const Node& binary, const std::string& known, const GraphIndex& index) {
  return index.producer(binary.input(binary.input(0) == known ? 1 : 0));
}

/// Dynamic quantization: MatMulInteger or ConvInteger → Cast → Mul(input scale · weight scale).
std::optional<QuantizedOperator> describe_integer(const Node& node, const GraphIndex& index) {
  const Node* cast = index.sole_reader(node.outputs[0]);
  if (!cast || cast->op_type != "Cast") return std::nullopt;
  const Node* rescale = index.sole_reader(cast->outputs[0]);
  if (!rescale || rescale->op_type != "Mul") return std::nullopt;

  const bool is_conv = node.op_type == "ConvInteger";
  QuantizedOperator result =
      Description(node, is_conv ? "Conv" : "MatMul").dynamic().plain(0).plain(1).output();
  result.float_node.outputs = rescale->outputs;
  result.helpers = {cast, rescale};
  const Node* scales = other_operand(*rescale, cast->outputs[0], index);
  if (!scales || scales->op_type != "Mul") return result;

  result.helpers.push_back(scales);
  for (const size_t operand : {0, 1}) {
    // The scales are multiplied in the order of the operands, unless just one is constant.
    const bool first = constant_value(index, scales->input(0)).has_value();
    const bool second = constant_value(index, scales->input(1)).has_value();
    if (first != second && !index.graph().constant(node.input(operand))) continue;
    const size_t scale = first == second ? operand : size_t{second};
    result.coded.push_back(
        {node.input(operand), scales->input(scale), node.input(2 + operand), is_conv ? 0 : -1});
  }
  return result;
}

}  // namespace

std::optional<QuantizedOperator> as_quantized_operator(const Node& node, const GraphIndex& index) {
  const std::string& op = node.op_type;
  const auto as = [&](const char* float_op) { return Description(node, float_op); };
  if (op.starts_with("QLinear")) return describe_qlinear(node);
  if (op == "MatMulInteger" || op == "ConvInteger") return describe_integer(node, index);
  if (op == "QGemm") {
    const int64_t axis = node.get<int64_t>("transB", 0) != 0 ? 0 : 1;
    return as("Gemm").triple(0).triple(3, axis).bias(6, 1, 4).output(7);
  }
  if (op == "DynamicQuantizeMatMul")
    return as("MatMul").dynamic().plain(0).triple(1).plain(4).output();
  if (op == "MatMulIntegerToFloat") {
    return as("MatMul").dynamic().coded(0, 2, 4).coded(1, 3, 5).plain(6).output();
  }
  // Packed weights are described where they are unpacked.
  if (op == "MatMulNBits") return as("MatMul").plain(0).plain(1).plain(5).output();
  if (op == "MatMulBnb4") return as("MatMul").plain(0).plain(1).output();
  if (op == "GatherBlockQuantized") return as("Gather").plain(0).plain(1).output();
  if (op == "QAttention") {
    return as("Attention")
        .dynamic()
        .coded(0, 3, 6)
        .coded(1, 4, 7)
        .plain(2)
        .plain(5)
        .plain(8)
        .output();
  }
  if (op == "QEmbedLayerNormalization") {
    Description embedding = as("EmbedLayerNormalization");
    embedding.dynamic().plain(0).plain(1);
    for (size_t table = 2; table < 7; ++table) embedding.coded(table, table + 6, table + 11);
    return embedding.plain(7).output();
  }
  if (op == "DynamicQuantizeLSTM") {
    Description lstm = as("LSTM");
    lstm.dynamic().plain(0).coded(1, 8, 9).by_direction().coded(2, 10, 11).by_direction();
    QuantizedOperator result = lstm.plain(3).plain(4).plain(5).plain(6).plain(7).output();
    // It holds its weights the other way round, which Gemm has a word for.
    result.float_node.attributes.emplace("transB", int64_t{1});
    return result;
  }
  return std::nullopt;
}

bool reads_dynamic_codes(const Node& node) {
  return is_one_of(node.op_type,
                   {"MatMulInteger", "ConvInteger", "MatMulIntegerToFloat", "QAttention"});
}

bool decodes_dynamic_codes(const Node& node, const GraphIndex& index) {
  const Node* source = index.producer(node.input(0));
  return node.is("DequantizeLinear") && source && source->is("DynamicQuantizeLinear") &&
         node.inputs == source->outputs;
}

bool quantizes(const Node& node) { return node.op_type.ends_with("QuantizeLinear"); }
bool dequantizes(const Node& node) { return node.op_type.ends_with("DequantizeLinear"); }

std::optional<CodedOperand> codes_of(const Node& node) {
  if (!is_one_of(node.op_type, {"QuantizeLinear", "DequantizeLinear"})) return std::nullopt;
  return CodedOperand{.tensor = quantizes(node) ? node.outputs[0] : node.input(0),
                      .scale = node.input(1),
                      .zero_point = node.input(2),
                      .axis = node.get<int64_t>("axis", 1),
                      .block_size = node.get<int64_t>("block_size", 0)};
}

}  // namespace quantscope::inline encodings
