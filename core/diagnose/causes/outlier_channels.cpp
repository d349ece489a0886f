// The same few channels are far larger than the others in every sample. They set the step, and
// clipping them hurts too.

#include <cmath>
#include <format>

#include "core/base/strings.h"
#include "core/diagnose/causes.h"
#include "core/diagnose/causes/thresholds.h"
#include "core/quantize/algorithms/smoothing.h"
#include "core/quantize/pair_with_factors.h"

namespace quantscope::diagnose {
namespace {

/// Nothing unless some of the row's channels stand out. Without a step, it is a dynamic one.
std::optional<std::string> outlier_evidence(const LayerResult* row, std::optional<double> step) {
  // A Concat's unlike parts are a cause of their own.
  if (!row || !row->distribution.channels || row->op_type == "Concat") return std::nullopt;
  const Channels& channels = *row->distribution.channels;
  std::vector<float> sizes;
  for (size_t i = 0; i < channels.reference_max.size(); ++i) {
    const float size = std::max(channels.reference_max[i], -channels.reference_min[i]);
    if (size > 0) sizes.push_back(size);
  }
  if (sizes.size() < kFewestChannels) return std::nullopt;
  std::ranges::sort(sizes);
  const float median = sizes[(sizes.size() - 1) / 2];
  const auto outliers = static_cast<size_t>(
      sizes.end() - std::ranges::upper_bound(sizes, kOutlierChannelFactor * median));
  if (outliers == 0) return std::nullopt;
  const std::string figures = std::format("reaches {:.3g}, but {} of {} up to {:.3g}", median,
                                          outliers, counted(sizes.size(), "channel"), sizes.back());
  return step ? std::format("The median channel {}. That leaves the median {:.1f} steps.", figures,
                            median / *step)
              : std::format("The median channel of its input {}. Those set the step for all.",
                            figures);
}

}  // namespace

Hypothesis suspect_outlier_channels(const CauseContext& context) {
  using enum quantize::EditKind;
  const quantize::EditablePair& models = context.models;
  Hypothesis hypothesis{.fixes = {{{equalization}}, {{wide}}}};
  for (const RangeFit& fit : context.fits) {
    if (!fit.is_suitable()) continue;
    if (const auto evidence = outlier_evidence(context.row_of(fit.layer), fit.step))
      hypothesis.suspects.push_back({fit.layer, *evidence, context.layers_moved_to(fit.layer)});
  }
  if (!quantize::gates_to_equalize(models, {{gate_factors}}).empty())
    hypothesis.fixes.insert(hypothesis.fixes.begin() + 1, {{gate_factors}});
  const std::vector<std::string> operands = quantize::tensors_to_smooth(models, {{smoothing}});
  if (operands.empty()) return hypothesis;
  hypothesis.fixes.insert(hypothesis.fixes.begin() + 1, {{smoothing}});
  if (!context.fits.empty()) return hypothesis;

  // A dynamic quantizer is part of the product, and has no wider form.
  hypothesis.fixes = {{{smoothing}}, {{smoothing, per_channel}}};
  for (const std::string& operand : operands) {
    const auto evidence = outlier_evidence(context.row_of(models.layer_of.at(operand)), {});
    if (!evidence) continue;
    for (const LinearLayer& product : quantize::products_reading(operand, context.index)) {
      hypothesis.suspects.push_back(
          {models.layer_of.at(product.node(context.graph()).outputs[0]), *evidence});
    }
  }
  return hypothesis;
}

}  // namespace quantscope::diagnose
