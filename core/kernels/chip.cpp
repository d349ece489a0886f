#include "core/kernels/chip.h"

#include <algorithm>
#include <cmath>
#include <format>

#include "core/base/strings.h"
#include "core/encodings/lifting/encoding_table.h"
#include "core/graph/edit.h"
#include "core/graph/layers.h"
#include "core/graph/nested.h"
#include "core/graph/operators.h"
#include "core/kernels/kernels.h"
#include "core/kernels/rescaler.h"
#include "core/run/staged_session.h"
#include "core/tensor/convert.h"

namespace quantscope::kernels {
namespace {

Compute make_compute(const IntegerLayer& layer, const Arithmetic& arithmetic) {
  const std::string& op = layer.node.op_type;
  if (layer.negative_slope != 1 && arithmetic.leaky_slope_bits == 0) return nullptr;
  if (op == "Conv") return make_convolution(layer, arithmetic);
  if (op == "ConvTranspose") return make_transposed_convolution(layer, arithmetic);
  if (is_matrix_product(op)) return make_matrix_product(layer, arithmetic);
  if (is_one_of(op, {"Add", "Sub", "Mul"})) return make_elementwise(layer, arithmetic);
  if (op == "Concat") return make_concat(layer, arithmetic);
  if (pools(op) || op == "ReduceMean") return make_pool(layer, arithmetic);
  return nullptr;
}

Kernel layer_kernel(const IntegerLayer& layer, Compute compute) {
  Kernel kernel;
  std::vector<std::optional<Tensor>> constants;
  for (const Operand& operand : layer.operands) {
    constants.push_back(operand.constant);
    if (!operand.constant) kernel.inputs.push_back(operand.name);
  }
  kernel.compute = [constants, compute = std::move(compute)](std::span<const Tensor> inputs) {
    std::vector<Tensor> operands;
    auto next = inputs.begin();
    for (const std::optional<Tensor>& constant : constants)
      operands.push_back(constant ? *constant : *next++);
    return compute(operands);
  };
  return kernel;
}

/// A QuantizeLinear that treats ties otherwise.
Kernel quantizer_kernel(const std::string& input, const Encoding& encoding, Rounding rounding) {
  return {{input}, [=](std::span<const Tensor> inputs) {
            std::vector<float> codes = to_vector<float>(inputs[0]);
            for (float& code : codes) {
              code = static_cast<float>(rounded(code / encoding.scales[0], rounding)) +
                     encoding.zero_points[0];
            }
            return convert(Tensor::of(inputs[0].shape(), codes), encoding.type);
          }};
}

}  // namespace

std::optional<Kernel> kernel_for(const IntegerLayer& layer, const Arithmetic& arithmetic) {
  Compute compute = make_compute(layer, arithmetic);
  return compute ? std::optional(layer_kernel(layer, std::move(compute))) : std::nullopt;
}

RuntimeError misfit(const IntegerLayer& layer, std::span<const Tensor> operands) {
  std::vector<std::string> shapes;
  for (const Tensor& operand : operands) shapes.push_back(describe(operand.shape()));
  return RuntimeError(std::format("the {} '{}' cannot take {}", layer.node.op_type,
                                  layer.node.label(), join(shapes, " and ")));
}

Shape with_channels(int64_t batch, size_t channels, Shape sizes) {
  sizes.insert(sizes.begin(), {batch, static_cast<int64_t>(channels)});
  return sizes;
}

Kernels Chip::kernels_for(const Graph& graph) const {
  const GraphIndex index(graph);
  const ByName<Encoding> encodings = find_encodings(index);
  Kernels kernels;
  for (const Node& node : graph.nodes) {
    if (is_matrix_product(node.op_type) && arithmetic_.saturates_pairs) {
      const std::optional<IntegerLayer> layer = product_in_float(node, index, encodings);
      if (auto kernel = layer ? kernel_for(*layer, arithmetic_) : std::nullopt)
        kernels.emplace(node.outputs[0], std::move(*kernel));
    }
    if (node.is("MatMulInteger") && arithmetic_.saturates_pairs) {
      if (auto kernel = make_dynamic_product(node, index, arithmetic_))
        kernels.emplace(node.outputs[0], std::move(*kernel));
    }
    if (node.op_type != "QuantizeLinear") continue;
    const std::string& codes = node.outputs[0];
    const std::optional<IntegerLayer> layer = layer_before(node, index, encodings);
    const auto encoding = encodings.find(codes);
    if (auto kernel = layer ? kernel_for(*layer, arithmetic_) : std::nullopt) {
      kernels.erase(layer.value().node.outputs[0]);
      kernels.emplace(codes, std::move(*kernel));
    } else if (arithmetic_.quantizer_rounding != Rounding::half_even &&
               encoding != encodings.end() && encoding->second.per_tensor() &&
               !graph.constant(node.input(0))) {
      kernels.emplace(
          codes, quantizer_kernel(node.input(0), encoding->second, arithmetic_.quantizer_rounding));
    }
  }
  return kernels;
}

std::vector<Node> Chip::runtime_nodes(const Graph& graph) const {
  Graph rest = with_kernel_nodes(graph, kernels_for(graph));
  drop_unused(rest);
  std::vector<Node> nodes;
  for (const Layer& layer : find_layers(rest)) {
    if (layer.is_input() || layer.output_index > 0) continue;
    const Node& node = *layer.nodes.front();
    const bool only_moves =
        moves_elements(node.op_type) && node.get<std::string>("mode", "nearest") != "linear";
    if (!is_kernel_node(node) && !only_moves && !is_control_flow(node) &&
        !node.op_type.ends_with("uantizeLinear"))
      nodes.push_back(node);
  }
  return nodes;
}

}  // namespace quantscope::kernels
