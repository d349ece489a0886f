#include "core/run/unsigned_weights.h"

#include <algorithm>
#include <array>
#include <utility>

#include "core/graph/code_shift.h"
#include "core/graph/edit.h"
#include "core/graph/onnx/onnx_file.h"
#include "core/graph/subgraphs.h"

namespace quantscope::inline run {
namespace {

/// Positions among a node's inputs.
struct Operand {
  size_t codes;
  size_t zero_point;
};

struct Product {
  std::string_view op_type;
  Operand left;  ///< the kernel's, which is unsigned where it saturates
  Operand right;
};

constexpr auto kProducts = std::to_array<Product>({
    {"MatMulInteger", {0, 2}, {1, 3}},
    {"ConvInteger", {0, 2}, {1, 3}},
    {"ConvInteger", {1, 3}, {0, 2}},  // its kernel has the weights on the left
    {"QLinearMatMul", {0, 2}, {3, 5}},
    {"QLinearConv", {0, 2}, {3, 5}},
    {"QGemm", {0, 2}, {3, 5}},
    {"QAttention", {0, 6}, {1, 7}},
    {"MatMulIntegerToFloat", {0, 4}, {1, 5}},
    // These two quantize their float input to uint8.
    {"DynamicQuantizeMatMul", {0, 0}, {1, 3}},
    {"DynamicQuantizeLSTM", {0, 0}, {1, 9}},
    {"DynamicQuantizeLSTM", {0, 0}, {2, 11}},
});

bool is_signed(const Graph& graph, const Node& node, Operand operand) {
  return graph.element_type(node.input(operand.codes)) == ElementType::int8 ||
         graph.element_type(node.input(operand.zero_point)) == ElementType::int8;
}

Tensor shifted_to_unsigned(const Tensor& codes) {
  Tensor shifted = Tensor::allocate(ElementType::uint8, codes.shape());
  std::ranges::transform(codes.values<int8_t>(), shifted.writable<uint8_t>().begin(),
                         [](int8_t code) { return static_cast<uint8_t>(code + kUnsignedShift); });
  return shifted;
}

/// Of this graph alone. Other readers of a tensor keep the signed one.
void shift_operands(Graph& graph) {
  NameSet done;
  const auto shift = [&](std::string& input) {
    const std::string original = std::exchange(input, input + "#unsigned");
    if (!done.insert(original).second) return;
    if (original.empty()) {
      graph.constants.emplace(input, Tensor::of<uint8_t>({}, {kUnsignedShift}));
    } else if (const Tensor* constant = graph.constant(original)) {
      graph.constants.emplace(input, shifted_to_unsigned(*constant));
    } else {
      add_code_shift(graph, original, input, ElementType::uint8);
    }
  };
  for (Node& node : std::exchange(graph.nodes, {})) {
    for (const auto& [op_type, left, right] : kProducts) {
      if (node.op_type != op_type || is_signed(graph, node, left) || !is_signed(graph, node, right))
        continue;
      node.inputs.resize(std::max(node.inputs.size(), right.zero_point + 1));
      shift(node.inputs[right.codes]);
      shift(node.inputs[right.zero_point]);
    }
    graph.nodes.push_back(std::move(node));
  }
}

}  // namespace

bool has_integer_products(const Graph& graph) {
  return std::ranges::any_of(all_nodes(graph), [](const Node* node) {
    return std::ranges::count(kProducts, node->op_type, &Product::op_type) > 0;
  });
}

bool saturates_products(const Runtime& runtime) {
  constexpr int64_t kSide = 16;
  const Shape shape = {kSide, kSide};
  const Tensor left = Tensor::of(shape, std::vector<uint8_t>(kSide * kSide, UINT8_MAX));
  const Tensor right = Tensor::of(shape, std::vector<int8_t>(kSide * kSide, INT8_MAX));
  const Model model{
      .ir_version = 8,
      .opsets = {{"", 13}},
      .graph = {
          .inputs = {"left"},
          .outputs = {"sums"},
          .nodes = {{.op_type = "MatMulInteger", .inputs = {"left", "right"}, .outputs = {"sums"}}},
          .constants = {{"right", right}},
          .types = {{"left", {ElementType::uint8}}, {"sums", {ElementType::int32}}}}};
  const std::array inputs = {NamedTensor{"left", left.raw()}};
  const Tensor sums(
      runtime.create_session(session_request(model))->run(inputs, model.graph.outputs).front());
  return sums.values<int32_t>().front() != kSide * UINT8_MAX * INT8_MAX;
}

void make_weights_unsigned(Model& model) {
  rewrite_every_graph(model, [](Model& part, bool /*is_nested*/) { shift_operands(part.graph); });
  drop_unused(model.graph);
}

}  // namespace quantscope::inline run
