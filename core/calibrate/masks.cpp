#include "core/calibrate/masks.h"

#include "core/graph/operators.h"

namespace quantscope::calibrate {
namespace {

constexpr float kMildestMask = -9000;

bool is_mask(const Tensor* constant) {
  if (!constant || constant->type() != ElementType::float32) return false;
  const std::span<const float> values = constant->values<float>();
  const auto shuts_out = [](float value) { return value <= kMildestMask; };
  return std::ranges::all_of(values, [&](float value) { return value == 0 || shuts_out(value); }) &&
         std::ranges::any_of(values, shuts_out);
}

}  // namespace

NameSet masked_tensors(const Graph& graph) {
  NameSet masked;
  for (const auto& [name, constant] : graph.constants) {
    if (is_mask(&constant)) masked.insert(name);
  }
  const auto is_masked = [&](const std::string& name) { return masked.contains(name); };
  for (const Node& node : graph.nodes) {
    // As the lower bound of a Max or the padding of a pool, it never shows in the result.
    const bool passes_on =
        (moves_elements(node.op_type) && is_masked(node.input(0))) ||
        (is_one_of(node.op_type,
                   {"Add", "Sub", "Mul", "Div", "Where", "Cast", "Trilu", "Concat"}) &&
         std::ranges::any_of(node.inputs, is_masked)) ||
        (node.op_type == "Max" && is_masked(node.input(0)) && !graph.constant(node.input(0)));
    if (passes_on || (node.is("ConstantOfShape") && is_mask(node.find<Tensor>("value")))) {
      masked.insert(node.outputs[0]);
    }
  }
  return masked;
}

bool shows_a_mask(const TensorStatistics& seen) {
  const Range extent = seen.extent();
  const double gap_begins = extent.min / 64;
  if (extent.min > kMildestMask || extent.max > -gap_begins) return false;
  bool has_gap = true;
  for (const FloatHistogram& histogram : seen.histograms) {
    histogram.for_each_bin([&](double from, double to, uint64_t /*count*/) {
      has_gap &= from > gap_begins || to < extent.min * 0.4;
    });
  }
  return has_gap;
}

}  // namespace quantscope::calibrate
