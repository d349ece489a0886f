// A linear layer, then Mul, Div, Add or Sub with a constant: the layer alone, with other weights
// and bias.
//
// Nothing else may read the layer's output. The constant must hold one value, or one for each
// channel, and must not add axes.

#include "core/graph/operators.h"
#include "core/passes/affine.h"
#include "core/passes/cleanups/cleanups.h"
#include "core/tensor/convert.h"

namespace quantscope::passes {
namespace {

std::optional<std::vector<float>> per_channel(const Tensor& constant, const LinearLayer& layer,
                                              const Graph& graph) {
  const bool channels_last = layer.channel_axis() != 1;
  const size_t least_rank = channels_last ? 1 : layer.weight(graph).rank();
  const size_t channels = layer.matrix().outputs();
  if (constant.rank() > least_rank) return std::nullopt;
  if (constant.size() == 1) return std::vector(channels, to_vector<float>(constant)[0]);
  const size_t axes_after = channels_last ? 0 : least_rank - 2;
  if (constant.size() != channels || constant.rank() <= axes_after ||
      constant.shape().rbegin()[static_cast<ptrdiff_t>(axes_after)] !=
          static_cast<int64_t>(channels)) {
    return std::nullopt;
  }
  return to_vector<float>(constant);
}

std::optional<Affine> as_affine(const Node& node, const LinearLayer& layer, const Graph& graph) {
  // Before opset 7, attributes say how the operands broadcast.
  if (!node.domain.empty() || !node.attributes.empty()) return std::nullopt;
  const bool commutes = is_one_of(node.op_type, {"Mul", "Add"});
  if (!commutes && !is_one_of(node.op_type, {"Div", "Sub"})) return std::nullopt;
  const Tensor* constant = graph.constant(node.input(1));
  if (!constant && commutes) constant = graph.constant(node.input(0));
  std::optional<std::vector<float>> values =
      constant ? per_channel(*constant, layer, graph) : std::nullopt;
  if (!values) return std::nullopt;

  for (float& value : *values) {
    if (node.op_type == "Div") value = 1 / value;
    if (node.op_type == "Sub") value = -value;
  }
  Affine affine{std::vector<float>(values->size(), 1), std::vector<float>(values->size(), 0)};
  (is_one_of(node.op_type, {"Mul", "Div"}) ? affine.scales : affine.shifts) = std::move(*values);
  return affine;
}

}  // namespace

size_t fold_scale_and_shift(Model& model, const Runtime& /*runtime*/) {
  return fold_affine(model.graph, as_affine);
}

}  // namespace quantscope::passes
