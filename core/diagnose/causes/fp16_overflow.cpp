// float16 ends at 65504, and has no more than a few bits below 2^−20. A square is enough to leave
// that span at either end.

#include <cmath>
#include <format>

#include "core/diagnose/causes.h"
#include "core/quantize/normalizations.h"
#include "core/targets/scales.h"

namespace quantscope::diagnose {
namespace {

constexpr double kLargestHalf = 65504;
constexpr double kSmallestUsefulHalf = 0x1p-20;

std::optional<std::string> misfit(std::string_view subject, double largest) {
  if (largest > kLargestHalf)
    return std::format("{} {:.3g}, and float16 ends at 65504.", subject, largest);
  if (largest == 0 || largest >= kSmallestUsefulHalf) return std::nullopt;
  return std::format("{} only {:.3g}, of which float16 keeps little or nothing.", subject, largest);
}

std::optional<std::string> misfit_in(size_t at, const CauseContext& context) {
  const quantize::PairedLayer& layer = context.layer(at);
  const auto is_half = [&](const std::string& name) {
    return context.models.given.encodings.is_float16(name);
  };
  if (std::ranges::none_of(layer.tensors, is_half)) return std::nullopt;
  for (const std::string& name : layer.tensors) {
    const calibrate::TensorStatistics* seen = is_half(name) ? context.seen(name) : nullptr;
    if (auto found =
            seen ? misfit("Its values reach", targets::magnitude_of(seen->extent())) : std::nullopt)
      return found;
  }
  for (const std::string& name : layer.constants) {
    const double largest =
        targets::magnitude_of(targets::bounds_of(*context.graph().constant(name)));
    // Alone, an infinity may be a mask and a tiny constant one that never counts.
    if (!context.has_reference &&
        (std::isfinite(largest) || context.graph().constant(name)->size() == 1))
      continue;
    if (auto found = misfit("A constant of it is", largest)) return found;
  }
  // The samples that the statistics saw may not be those that overflow.
  const LayerResult* row = context.row_of(at);
  if (!row || !row->accumulated.reference_range) return std::nullopt;
  return misfit("Its values reach", targets::magnitude_of(*row->accumulated.reference_range));
}

}  // namespace

Hypothesis suspect_fp16_overflow(const CauseContext& context) {
  Hypothesis hypothesis{.fixes = {{{quantize::EditKind::to_float}}}, .shows_in_impact = false};
  if (context.models.given.encodings.nodes.empty()) return {};
  const std::vector<quantize::Normalization> normalizations =
      quantize::find_normalizations(context.index);
  for (size_t at = 0; at < context.models.layers.size(); ++at) {
    std::optional<std::string> evidence = misfit_in(at, context);
    if (!evidence) continue;
    // Its readers would cast it to float16 again, and a normalization fails as a whole.
    std::vector<const Node*> nodes;
    for (const std::string& name : context.layer(at).tensors)
      std::ranges::copy(context.index.value_readers(name), std::back_inserter(nodes));
    for (const quantize::Normalization& whole : normalizations) {
      const auto is_here = [&](const Node* node) {
        return std::ranges::count(context.layer(at).nodes, context.index.position(*node)) > 0;
      };
      if (std::ranges::any_of(whole.nodes, is_here))
        std::ranges::copy(whole.nodes, std::back_inserter(nodes));
    }
    Suspect& suspect = hypothesis.suspects.emplace_back(at, std::move(*evidence));
    for (const Node* node : nodes) {
      const auto layer = context.models.layer_of.find(node->outputs[0]);
      if (layer != context.models.layer_of.end()) suspect.companions.push_back(layer->second);
    }
  }
  // What first leaves float16 spoils all that follows.
  std::ranges::stable_partition(hypothesis.suspects, [&](const Suspect& suspect) {
    const LayerResult* row = context.row_of(suspect.layer);
    return row &&
           (row->accumulated.new_non_finite > 0 || (row->isolated && row->isolated->sqnr_db < 30));
  });
  return hypothesis;
}

}  // namespace quantscope::diagnose
