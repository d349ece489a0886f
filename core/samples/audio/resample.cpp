// y(t) = Σ x[n] · c · sinc(c · (t − n)) · w(c · (t − n) / kZeroCrossings)
//
// Here c is the cutoff as a share of the input's Nyquist frequency, and w is Nuttall's window. The
// decoding library's own resampler is linear, and would add more noise than 8 bits do.

#include "core/samples/audio/resample.h"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace quantscope::inline samples {
namespace {

constexpr double kCutoff = 0.95;
constexpr size_t kZeroCrossings = 80;
/// Between these, linear interpolation is exact to 100 dB.
constexpr size_t kStepsPerCrossing = 512;

std::vector<float> windowed_sinc() {
  std::vector<float> table(kZeroCrossings * kStepsPerCrossing + 2);
  table[0] = 1;
  for (size_t i = 1; i < kZeroCrossings * kStepsPerCrossing; ++i) {
    const double x = std::numbers::pi * static_cast<double>(i) / kStepsPerCrossing;
    const double angle = x / kZeroCrossings;
    const double window = 0.355768 + 0.487396 * std::cos(angle) + 0.144232 * std::cos(2 * angle) +
                          0.012604 * std::cos(3 * angle);
    table[i] = static_cast<float>(std::sin(x) / x * window);
  }
  return table;
}

}  // namespace

Waveform resampled(Waveform audio, int64_t rate) {
  if (audio.rate == rate) return audio;
  static const std::vector<float> kTable = windowed_sinc();
  const double step = static_cast<double>(audio.rate) / static_cast<double>(rate);
  const double cutoff = kCutoff * std::min(1.0, 1 / step);
  const double reach = kZeroCrossings / cutoff;
  const auto size = static_cast<double>(audio.values.size());
  std::vector<float> values(static_cast<size_t>(std::ceil(size / step)));
  for (size_t i = 0; i < values.size(); ++i) {
    const double time = static_cast<double>(i) * step;
    const auto end = static_cast<size_t>(std::min(time + reach, size));
    double sum = 0;
    for (auto n = static_cast<size_t>(std::max(time - reach + 1, 0.0)); n < end; ++n) {
      const double place = std::abs(time - static_cast<double>(n)) * cutoff * kStepsPerCrossing;
      const auto below = static_cast<size_t>(place);
      const double share = place - static_cast<double>(below);
      sum += audio.values[n] * (kTable[below] + share * (kTable[below + 1] - kTable[below]));
    }
    values[i] = static_cast<float>(sum * cutoff);
  }
  return {std::move(values), rate};
}

}  // namespace quantscope::inline samples
