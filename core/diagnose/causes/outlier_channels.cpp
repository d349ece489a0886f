// The same few channels are far larger than the others in every sample. They set the step, and
// clipping them hurts too.

#include <cmath>
#include <format>

#include "core/base/strings.h"
#include "core/diagnose/causes.h"
#include "core/diagnose/causes/thresholds.h"

namespace quantscope::diagnose {

Hypothesis suspect_outlier_channels(const CauseContext& context) {
  using enum quantize::EditKind;
  Hypothesis hypothesis{.fixes = {{{equalization}}, {{wide}}}};
  for (const RangeFit& fit : context.fits) {
    const LayerResult* row = context.row_of(fit.layer);
    // A Concat's unlike parts are a cause of their own.
    if (!row || !row->distribution.channels || row->op_type == "Concat" || !fit.is_suitable())
      continue;
    const Channels& channels = *row->distribution.channels;
    std::vector<float> sizes;
    for (size_t i = 0; i < channels.reference_max.size(); ++i) {
      const float size = std::max(channels.reference_max[i], -channels.reference_min[i]);
      if (size > 0) sizes.push_back(size);
    }
    if (sizes.size() < kFewestChannels) continue;
    std::ranges::sort(sizes);
    const float median = sizes[(sizes.size() - 1) / 2];
    const auto outliers = static_cast<size_t>(
        sizes.end() - std::ranges::upper_bound(sizes, kOutlierChannelFactor * median));
    if (outliers == 0) continue;
    hypothesis.suspects.push_back({fit.layer,
                                   std::format("The median channel reaches {:.3g}, but {} of {} up "
                                               "to {:.3g}. That leaves the median {:.1f} steps.",
                                               median, outliers, counted(sizes.size(), "channel"),
                                               sizes.back(), median / fit.step),
                                   context.layers_moved_to(fit.layer)});
  }
  return hypothesis;
}

}  // namespace quantscope::diagnose
