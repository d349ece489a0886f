// ExtendedQuantizeLinear(x) to bfloat16 gets Clip(x, ±3.38953139e38), the largest bfloat16, so that
// no float32 rounds up to infinity.
//
// x must not be a constant, nor clipped already.

#include "core/passes/bfloat16.h"
#include "core/passes/passes.h"
#include "core/passes/rewriter.h"

namespace quantscope::passes {
namespace {

constexpr float kLargest = 3.38953139e38F;

void clip_input(const Node& node, Rewriter& rewriter) {
  const GraphIndex& index = rewriter.index();
  const std::string& input = node.input(0);
  if (node.op_type != "ExtendedQuantizeLinear" || !bfloat16_zero_point(node, index)) return;
  if (constant_value(index, input)) return rewriter.leave("it quantizes a constant");
  const Node* before = index.producer(input);
  if (before && before->is("Clip") && clamp_bounds(*before, index) == Range{-kLargest, kLargest})
    return rewriter.leave("its input is clipped");
  Node quantizer = node;
  const auto [inputs, attributes] = rewriter.clip_of(input, {-kLargest, kLargest});
  quantizer.inputs[0] = rewriter.add("Clip", inputs, attributes);
  rewriter.put(std::move(quantizer));
}

}  // namespace

Pass insert_clip_before_bfloat16_qdq() {
  return {
      .name = "insert_clip_before_bfloat16_qdq",
      .summary = "Clips to the range of bfloat16 before each of Quark's quantizers to that type.",
      .looks_for = "ExtendedQuantizeLinear to bfloat16",
      .stage = Stage::quantized_model,
      .prepare = always(each_node({"put a Clip before", "quantizer"}, clip_input))};
}

}  // namespace quantscope::passes
