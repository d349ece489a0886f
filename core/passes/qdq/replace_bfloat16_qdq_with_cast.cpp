// ExtendedQuantizeLinear(x, s) = Cast(x · (1 / s), bfloat16), and ExtendedDequantizeLinear(q, s) =
// Cast(q, float) · s. Where every scale is 1, there is no Mul.
//
// The zero point must be a bfloat16 0, and the scale constant.

#include <algorithm>

#include "core/passes/bfloat16.h"
#include "core/passes/operands.h"
#include "core/passes/passes.h"
#include "core/passes/rewriter.h"
#include "core/tensor/convert.h"

namespace quantscope::passes {
namespace {

bool all_are(const Tensor& tensor, double value) {
  return std::ranges::count(to_vector<double>(tensor), value) ==
         static_cast<ptrdiff_t>(tensor.size());
}

/// Under which a Mul spreads the scales along the node's axis.
std::optional<Shape> shape_to_broadcast(const Tensor& scale, const Node& node,
                                        const GraphIndex& index) {
  if (scale.size() == 1) return Shape();
  // Inference stops at Quark's operators, which keep the shape.
  const Node* encoder =
      node.op_type == "ExtendedDequantizeLinear" ? index.producer(node.input(0)) : nullptr;
  std::optional<size_t> rank = rank_of(index.graph(), node.input(0));
  if (!rank && encoder) rank = rank_of(index.graph(), encoder->input(0));
  const std::optional<size_t> axis = resolve_axis(node.get<int64_t>("axis", 1), rank.value_or(0));
  if (!axis || scale.rank() != 1) return std::nullopt;
  Shape shape(*rank - *axis, 1);
  shape[0] = scale.shape()[0];
  return shape;
}

void to_cast(const Node& node, Rewriter& rewriter) {
  const GraphIndex& index = rewriter.index();
  const std::optional<Tensor> zero_point = bfloat16_zero_point(node, index);
  if (!zero_point) return;
  const std::optional<Tensor> scale = constant_value(index, node.input(1));
  if (!all_are(*zero_point, 0)) return rewriter.leave("its zero point is not 0");
  if (!scale) return rewriter.leave("its scale is not constant");
  const bool encodes = node.op_type == "ExtendedQuantizeLinear";
  const auto cast = cast_attributes(encodes ? ElementType::bfloat16 : scale->type());
  if (all_are(*scale, 1)) return rewriter.finish("Cast", {node.input(0)}, cast);

  const std::optional<Shape> shape = shape_to_broadcast(*scale, node, index);
  if (!shape) return rewriter.leave("the axis of its scales is not known");
  std::vector<double> factors = to_vector<double>(*scale);
  for (double& factor : factors) factor = encodes ? 1 / factor : factor;
  const std::string factor =
      rewriter.constant("factor", convert(Tensor::of(*shape, factors), scale->type()));
  if (encodes) return rewriter.finish("Cast", {rewriter.add("Mul", {node.input(0), factor})}, cast);
  rewriter.finish("Mul", {rewriter.add("Cast", {node.input(0)}, cast), factor});
}

}  // namespace

Pass replace_bfloat16_qdq_with_cast() {
  return {
      .name = "replace_bfloat16_qdq_with_cast",
      .summary = "Turns Quark's quantizers to bfloat16 into ONNX's Cast.",
      .looks_for = "ExtendedQuantizeLinear or ExtendedDequantizeLinear in bfloat16",
      .stage = Stage::quantized_model,
      .prepare = always(from_opset(kBfloat16Opset, each_node({"replaced", "quantizer"}, to_cast)))};
}

}  // namespace quantscope::passes
