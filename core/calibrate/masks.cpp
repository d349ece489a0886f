#include "core/calibrate/masks.h"

#include "core/graph/transformer/masks.h"

namespace quantscope::calibrate {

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
