// Quantities of unlike size, such as boxes and scores, meet in one tensor and so under one scale.
// The whole still looks fine, as its figures are those of the large part.

#include <cmath>
#include <format>

#include "core/diagnose/causes.h"
#include "core/diagnose/causes/thresholds.h"
#include "core/search/score.h"
#include "core/targets/scales.h"

namespace quantscope::diagnose {
namespace {

double root_mean_square(const calibrate::TensorStatistics& seen) {
  double sum = 0;
  for (size_t i = 0; i < seen.histograms.size(); ++i) sum += seen.mean_square(i);
  return std::sqrt(sum / static_cast<double>(seen.histograms.size()));
}

std::optional<std::string> unlike_operands(const RangeFit& fit, const CauseContext& context) {
  for (const std::string& tensor : fit.group->tensors) {
    const auto layer = context.models.layer_of.find(tensor);
    if (layer == context.models.layer_of.end() || context.layer(layer->second).nodes.empty())
      continue;
    const Node& node = context.graph().nodes[context.layer(layer->second).nodes.front()];
    if (!node.is("Concat") && !node.is("Add")) continue;
    std::vector<const calibrate::TensorStatistics*> parts;
    for (const std::string& input : node.inputs) {
      const calibrate::TensorStatistics* seen = context.seen(input);
      if (seen && root_mean_square(*seen) > 0) parts.push_back(seen);
    }
    if (parts.size() < 2) continue;
    const auto [small, large] =
        std::ranges::minmax(parts, {}, [](auto* seen) { return root_mean_square(*seen); });
    if (root_mean_square(*large) < kUnlikeOperandFactor * root_mean_square(*small)) continue;
    return std::format(
        "Its {} puts values from {} and values from {} under one step of {:.3g}. "
        "The latter are typically {:.2g} steps large.",
        node.op_type, range_text(large->extent()), range_text(small->extent()), fit.step,
        root_mean_square(*small) / fit.step);
  }
  return std::nullopt;
}

/// For a last layer that yields unlike things itself.
std::optional<std::string> small_slice(const RangeFit& fit, const CauseContext& context) {
  for (const OutputResult& output : context.analysis->outputs) {
    if (!output.worst_slice || std::ranges::count(fit.group->tensors, output.candidate_name) == 0)
      continue;
    const LayerResult* row = context.row_of(context.models.layer_of.at(output.candidate_name));
    const size_t index = output.worst_slice->index;
    if (!row || !row->distribution.channels ||
        index >= row->distribution.channels->reference_max.size())
      continue;
    const Channels& channels = *row->distribution.channels;
    const Range slice = {channels.reference_min[index], channels.reference_max[index]};
    if (targets::magnitude_of(slice) * kUnlikeOperandFactor > targets::magnitude_of(fit.extent))
      continue;
    return std::format(
        "Index {} on axis {} runs from {}, under a step of {:.3g} that is set by values from {}.",
        index, channels.axis, range_text(slice), fit.step, range_text(fit.extent));
  }
  return std::nullopt;
}

}  // namespace

Hypothesis suspect_shared_scale(const CauseContext& context) {
  using enum quantize::EditKind;
  if (!context.analysis) return {};
  const bool has_lost_slice = search::has_a_lost_slice(*context.analysis);
  Hypothesis tail{.fixes = {{{to_float}}, {{wide}}}, .shows_in_impact = false};
  Hypothesis anywhere{.fixes = {{{equalization}}, {{wide}}}};
  for (const RangeFit& fit : context.fits) {
    if (!fit.is_suitable()) continue;
    std::optional<std::string> evidence = unlike_operands(fit, context);
    const bool is_in_tail = has_lost_slice && fit.group->is_at_an_end;
    if (!evidence && is_in_tail && tail.suspects.empty()) evidence = small_slice(fit, context);
    if (!evidence) continue;
    Suspect suspect{fit.layer, std::move(*evidence), context.layers_moved_to(fit.layer)};
    (is_in_tail ? tail : anywhere).suspects.push_back(std::move(suspect));
  }
  return tail.suspects.empty() ? anywhere : tail;
}

}  // namespace quantscope::diagnose
