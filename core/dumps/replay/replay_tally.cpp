// A step diverges if too large a share of its elements is unexplained, over all samples or in one,
// or if a single element is far off.

#include "core/dumps/replay/replay_tally.h"

namespace quantscope::dumps {
namespace {

constexpr double kDivergentShare = 0.005;
/// A fault in one sample among many counts from this share and this number of elements on.
constexpr double kPlainShare = 0.02;
constexpr size_t kPlainCount = 8;
/// With fewer elements, one must exceed its tolerance by this many units, as a scale that is fitted
/// to few elements is imprecise.
constexpr double kPlainExcess = 1.5;

}  // namespace

void ReplayTally::add(const Deviation& deviation, const ValueGrid& grid,
                      std::optional<size_t> channel_axis, bool is_continuous) {
  const size_t elements = deviation.replayed().size();
  elements_ += elements;
  unexplained_ += deviation.unexplained();
  largest_ = std::max(largest_, deviation.largest() * (grid.step > 0 ? grid.unit / grid.step : 1));
  if (deviation.unexplained() == 0) return;
  excess_ = std::max(excess_, deviation.excess());
  const double share = static_cast<double>(deviation.unexplained()) / static_cast<double>(elements);
  has_plain_fault_ |= (is_continuous && deviation.is_gross()) ||
                      (share > kPlainShare && deviation.unexplained() >= kPlainCount);
  if (share <= worst_share_) return;
  worst_share_ = share;
  fault_ = deviation.describe(channel_axis);
}

std::optional<Replay> ReplayTally::result() const {
  if (elements_ == 0) return std::nullopt;
  const double share = static_cast<double>(unexplained_) / static_cast<double>(elements_);
  const bool diverges =
      has_plain_fault_ ||
      (share > kDivergentShare && (unexplained_ >= kPlainCount || excess_ > kPlainExcess));
  return Replay{largest_, share, diverges, diverges ? fault_ : ""};
}

}  // namespace quantscope::dumps
