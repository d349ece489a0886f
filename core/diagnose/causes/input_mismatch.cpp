// The model was calibrated on data that was prepared otherwise than this. Seen through the input's
// encoding; device_findings.cpp and label_check.cpp have the other two ways.

#include <cmath>
#include <format>

#include "core/diagnose/causes.h"
#include "core/diagnose/causes/thresholds.h"
#include "core/diagnose/input_transform.h"
#include "core/graph/operators.h"
#include "core/targets/scales.h"

namespace quantscope::diagnose {
namespace {

/// The layer of the input that this tensor is, or is computed from by the graph's own
/// normalization.
std::optional<size_t> input_behind(std::string tensor, const CauseContext& context) {
  while (const Node* node = context.index.producer(tensor)) {
    const bool is_affine = is_one_of(node->op_type, {"Add", "Sub", "Mul", "Div"}) &&
                           context.graph().constant(node->input(1));
    if (!is_affine && !reshapes(node->op_type) && !is_one_of(node->op_type, {"Transpose", "Cast"}))
      return std::nullopt;
    tensor = node->input(0);
    if (context.models.encoding(tensor)) return std::nullopt;
  }
  const auto layer = context.models.layer_of.find(tensor);
  return layer == context.models.layer_of.end() ? std::nullopt : std::optional(layer->second);
}

}  // namespace

Hypothesis suspect_input_mismatch(const CauseContext& context) {
  using enum quantize::EditKind;
  Hypothesis hypothesis{
      .fixes = {{{ranges}}, {{ranges}, true}, {{ranges, weights}, true}},
      .advice = "If it is this data that is prepared wrongly, correct that instead.",
      .shows_in_impact = false};
  const auto unsuitable =
      static_cast<size_t>(std::ranges::count_if(context.fits, std::not_fn(&RangeFit::is_suitable)));
  for (const RangeFit& fit : context.fits) {
    // Not the reference's range: SmoothQuant scales an input before its quantizer.
    const calibrate::TensorStatistics* seen = context.seen(fit.group->tensors[0]);
    const std::optional<size_t> input = input_behind(fit.group->tensors[0], context);
    if (!seen || !input) continue;
    const Range data = seen->extent();
    const std::optional<std::string> transform = transform_between(fit.reach, data);
    const double ratio = targets::magnitude_of(data) / targets::magnitude_of(fit.reach);
    // By itself, an input's range may be wrong like any other.
    const bool differs = (ratio >= kOtherDataFactor || ratio <= 1 / kOtherDataFactor) &&
                         context.is_widespread(unsuitable);
    if (!std::isnormal(ratio) || (!transform && !differs)) continue;
    hypothesis.suspects.push_back(
        {*input,
         std::format("It was calibrated on values from {}, and this data runs from {}: {}.",
                     range_text(fit.reach), range_text(data),
                     transform.value_or(std::format("{:.3g} times as large", ratio))),
         {fit.layer}});
  }
  return hypothesis;
}

}  // namespace quantscope::diagnose
