#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/align/channel_factors.h"
#include "core/graph/linear_layer.h"
#include "core/stats/figures.h"
#include "core/stats/float_histogram.h"

namespace quantscope::calibrate {

/// What calibration saw of one float32 tensor.
struct TensorStatistics {
  /// That of its channels, whose number never changes: 1, -1 for the last, or none.
  std::optional<int64_t> axis;
  Shape shape;  ///< in the first sample
  /// One for each channel along axis 1, and otherwise one for all.
  std::vector<FloatHistogram> histograms;
  std::vector<double> sums;  ///< of each channel's finite values
  uint64_t positions = 0;    ///< the values in one channel

  bool has_channel_histograms() const { return axis == 1; }
  /// With 0 in it.
  Range extent() const;
  uint64_t non_finite() const;
  double mean(size_t channel) const;
  /// The channel's own if it has a histogram, and otherwise the whole tensor's.
  double mean_square(size_t channel) const;
  double variance(size_t channel) const;
  double share_not_zero(size_t channel) const;

 private:
  const FloatHistogram& histogram_of(size_t channel) const;
  double values_per_histogram() const;
};

struct Statistics {
  size_t samples = 0;
  ByName<TensorStatistics> tensors;

  /// Null if it was not observed.
  const TensorStatistics* find(std::string_view tensor) const;
  /// Null unless its channels are the layer's input channels.
  const TensorStatistics* of_input(const LinearLayer& layer, const Graph& graph) const;
};

struct Calibration {
  uint32_t model_checksum = 0;
  Statistics fitted;  ///< without the samples that are held out
  Statistics all;
  /// Of the samples behind `all`. Empty if the file that it was read from does not say.
  std::vector<uint32_t> sample_checksums;
};

inline float gain_of(const align::Gains& gains, std::string_view tensor, size_t channel) {
  const auto found = gains.find(tensor);
  return found == gains.end() ? 1 : found->second[channel];
}

}  // namespace quantscope::calibrate
