// The int32 bias of a Conv, ConvTranspose or Gemm gets the scale of the accumulator that it is
// added to: that of the input times that of the weight, channel by channel. Its codes are rounded
// to the nearest.
//
// All three operands must be quantized, and the bias must still fit 32 bits.

#include "core/graph/operators.h"
#include "core/passes/encoded.h"
#include "core/passes/passes.h"
#include "core/targets/scales.h"

namespace quantscope::passes {
namespace {

/// A grouped ConvTranspose has scales for one group's channels, which all groups share.
Encoding accumulator_of(const Encoding& input, const Encoding& weight, const Tensor& bias) {
  const size_t count = weight.per_tensor() ? 1 : bias.size();
  Encoding encoding{
      ElementType::int32, {}, std::vector<float>(count), std::ssize(bias.shape()) - 1};
  for (size_t c = 0; c < count; ++c)
    encoding.scales.push_back(input.scales[0] * weight.scales[c % weight.scales.size()]);
  return encoding;
}

/// Returns why it did not, or nothing.
std::optional<std::string> adjust_bias_of(Node& node, const EncodedContext& edited) {
  const Encoding* input = edited.find(node.input(0));
  const Encoding* weight = edited.find(node.input(1));
  const Encoding* given = edited.find(node.input(2));
  const Tensor* bias = edited.graph().constant(node.input(2));
  if (!input || !weight || !given || !bias) return "not all three of its operands are quantized";
  if (given->type != ElementType::int32) return "its bias is not int32";

  const size_t rank =
      edited.graph().shape(node.input(1)) ? edited.graph().shape(node.input(1))->size() : 0;
  const bool is_by_output = weight->block_size == 0 && bias->size() % weight->scales.size() == 0 &&
                            resolve_axis(weight->axis, rank) == weight_output_axis(node, 2);
  const Encoding wanted = accumulator_of(*input, *weight, *bias);
  if (!input->per_tensor() || !(weight->per_tensor() || is_by_output) ||
      !wanted.fits(bias->shape()))
    return "its sums have no one scale for each channel";
  if (targets::is_equivalent(*given, wanted)) return "its bias has that scale";
  if (!(targets::magnitude_of(targets::bounds_of(to_code_units(*bias, wanted))) < 0x1p31))
    return "its bias would overflow 32 bits at that scale";
  edited.own_encoding(node, 2) = wanted;
  return std::nullopt;
}

void adjust_all(const EncodedContext& edited) {
  Outcome& outcome = edited.context.outcome;
  for (Node& node : edited.graph().nodes) {
    if (!multiplies_matrices(node.op_type) || node.input(2).empty()) continue;
    const std::optional<std::string> why_not = adjust_bias_of(node, edited);
    why_not ? outcome.left(node.label(), *why_not)
            : outcome.did({"adjusted", "bias scale"}, node.label());
  }
}

}  // namespace

Pass adjust_bias_scale() {
  return {.name = "adjust_bias_scale",
          .summary = "Gives an int32 bias the scale of its layer's input times that of its weight.",
          .looks_for = "Conv, ConvTranspose or Gemm with a bias",
          .stage = Stage::quantized_model,
          .effect = Effect::changes_function,
          .prepare = always(on_encodings(adjust_all))};
}

}  // namespace quantscope::passes
