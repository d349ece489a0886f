// Split(x, sizes) = one Slice of x for each output, from the sum of the sizes before it.
//
// The sizes must be constant, or follow from a fixed size of x along the axis.

#include "core/passes/operands.h"
#include "core/passes/passes.h"
#include "core/passes/rewriter.h"

namespace quantscope::passes {
namespace {

/// Before it, a Slice's settings are attributes.
constexpr int64_t kOperandsOpset = 10;

void to_slices(const Node& split, Rewriter& rewriter) {
  if (!split.is("Split")) return;
  const std::optional<std::vector<int64_t>> sizes = sizes_of_parts(split, rewriter.index());
  if (!sizes) return rewriter.leave("the sizes of its parts are not known");
  int64_t start = 0;
  for (size_t part = 0; part < sizes->size(); start += (*sizes)[part++]) {
    const std::string& output = split.outputs[part];
    if (output.empty()) continue;
    Node slice{rewriter.fresh(output + "_Slice"), "Slice", "", {split.input(0)}, {output}};
    const auto set = [&](const std::string& setting, int64_t value) {
      if (rewriter.opset() >= kOperandsOpset) {
        slice.inputs.push_back(
            rewriter.named_constant(output + "_" + setting, Tensor::of<int64_t>({1}, {value})));
      } else if (setting != "steps") {
        slice.attributes.emplace(setting, std::vector{value});
      }
    };
    set("starts", start);
    set("ends", start + (*sizes)[part]);
    set("axes", split.get<int64_t>("axis", 0));
    set("steps", 1);
    rewriter.put(std::move(slice));
  }
}

}  // namespace

Pass convert_split_to_slice() {
  return {.name = "convert_split_to_slice",
          .summary = "Turns a Split into one Slice for each output.",
          .looks_for = "Split",
          .prepare = always(each_node({"converted", "Split node"}, to_slices))};
}

}  // namespace quantscope::passes
