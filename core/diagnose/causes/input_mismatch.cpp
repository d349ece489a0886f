// The model was calibrated on data that was prepared otherwise than this. Seen through the input's
// encoding; device_findings.cpp and label_check.cpp have the other two ways.

#include <cmath>
#include <format>

#include "core/diagnose/causes.h"
#include "core/diagnose/input_transform.h"
#include "core/graph/operators.h"
#include "core/targets/scales.h"

namespace quantscope {
namespace {

/// The input that it is, or that the graph's own normalization makes it of in float.
std::optional<size_t> input_behind(std::string tensor, const Clues& clues) {
  while (const Node* node = clues.index.producer(tensor)) {
    const bool is_affine = is_one_of(node->op_type, {"Add", "Sub", "Mul", "Div"}) &&
                           clues.graph().constant(node->input(1));
    if (!is_affine && !reshapes(node->op_type) && !is_one_of(node->op_type, {"Transpose", "Cast"}))
      return std::nullopt;
    tensor = node->input(0);
    if (clues.specimen.encoding(tensor)) return std::nullopt;
  }
  const auto site = clues.specimen.site_of.find(tensor);
  return site == clues.specimen.site_of.end() ? std::nullopt : std::optional(site->second);
}

}  // namespace

Suspicion suspect_input_mismatch(const Clues& clues) {
  constexpr double kOtherData = 4;
  Suspicion suspicion{.cures = {{{Treatment::ranges}},
                                {{Treatment::ranges}, true},
                                {{Treatment::ranges, Treatment::weights}, true}},
                      .advice = "If it is this data that is prepared wrongly, mend that instead.",
                      .shows_in_impact = false};
  const auto unsound =
      static_cast<size_t>(std::ranges::count_if(clues.fits, std::not_fn(&RangeFit::is_sound)));
  for (const RangeFit& fit : clues.fits) {
    const LayerResult* row = clues.row_of(fit.site);
    const std::optional<size_t> input = input_behind(fit.group->tensors[0], clues);
    if (!row || !input || !row->accumulated.reference_range) continue;
    const Range data = *row->accumulated.reference_range;
    const std::optional<std::string> transform = transform_between(fit.reach, data);
    const double ratio = magnitude_of(data) / magnitude_of(fit.reach);
    // By itself, an input's range may be wrong like any other.
    const bool differs =
        (ratio >= kOtherData || ratio <= 1 / kOtherData) && clues.is_widespread(unsound);
    if (!std::isnormal(ratio) || (!transform && !differs)) continue;
    suspicion.suspects.push_back(
        {*input,
         std::format("It was calibrated on values from {}, and this data runs from {}: {}.",
                     range_text(fit.reach), range_text(data),
                     transform.value_or(std::format("{:.3g} times as large", ratio))),
         {fit.site}});
  }
  return suspicion;
}

}  // namespace quantscope
