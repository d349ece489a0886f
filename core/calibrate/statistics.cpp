#include "core/calibrate/statistics.h"

namespace quantscope::calibrate {

Range TensorStatistics::extent() const {
  Range range;
  for (const FloatHistogram& histogram : histograms) {
    range = {std::min<double>(range.min, histogram.lowest),
             std::max<double>(range.max, histogram.highest)};
  }
  return range;
}

uint64_t TensorStatistics::non_finite() const {
  uint64_t count = 0;
  for (const FloatHistogram& histogram : histograms) count += histogram.non_finite;
  return count;
}

const FloatHistogram& TensorStatistics::histogram_of(size_t channel) const {
  return histograms[has_channel_histograms() ? channel : 0];
}

double TensorStatistics::values_per_histogram() const {
  return std::max(1.0,
                  static_cast<double>(positions * (has_channel_histograms() ? 1 : sums.size())));
}

double TensorStatistics::mean(size_t channel) const {
  return sums[channel] / std::max(1.0, static_cast<double>(positions));
}

double TensorStatistics::mean_square(size_t channel) const {
  double sum = 0;
  histogram_of(channel).for_each_bin([&](double from, double to, uint64_t count) {
    sum += static_cast<double>(count) * (from * from + from * to + to * to) / 3;
  });
  return sum / values_per_histogram();
}

double TensorStatistics::variance(size_t channel) const {
  return std::max(mean_square(channel) - mean(channel) * mean(channel), 0.0);
}

double TensorStatistics::share_not_zero(size_t channel) const {
  return 1 - static_cast<double>(histogram_of(channel).zeros) / values_per_histogram();
}

const TensorStatistics* Statistics::find(std::string_view tensor) const {
  const auto found = tensors.find(tensor);
  return found == tensors.end() ? nullptr : &found->second;
}

const TensorStatistics* Statistics::of_input(const LinearLayer& layer, const Graph& graph) const {
  const TensorStatistics* seen = find(layer.input(graph));
  const bool fits = seen && seen->axis && seen->sums.size() == layer.matrix().inputs() &&
                    resolve_axis(*seen->axis, seen->shape.size()) ==
                        resolve_axis(layer.channel_axis(), seen->shape.size());
  return fits ? seen : nullptr;
}

}  // namespace quantscope::calibrate
