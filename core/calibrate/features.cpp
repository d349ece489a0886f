#include "core/calibrate/features.h"

#include <algorithm>
#include <cmath>

#include "core/calibrate/float_run.h"

namespace quantscope::calibrate {
namespace {

void add_rows(const Tensor& tensor, Features& seen) {
  const auto width = static_cast<size_t>(tensor.shape().back());
  seen.lowest.resize(width);
  seen.highest.resize(width);
  seen.sums.resize(width);
  seen.squares.resize(width);
  const std::span<const float> values = tensor.values<float>();
  for (size_t row = 0; row < values.size(); row += width, ++seen.rows) {
    for (size_t i = 0; i < width; ++i) {
      const float value = std::isfinite(values[row + i]) ? values[row + i] : 0;
      seen.lowest[i] = std::min(seen.lowest[i], value);
      seen.highest[i] = std::max(seen.highest[i], value);
      seen.sums[i] += value;
      seen.squares[i] += double{value} * value;
    }
  }
}

}  // namespace

double Features::variance(size_t feature) const {
  const double mean = sums[feature] / rows;
  return std::max(squares[feature] / rows - mean * mean, 0.0);
}

ByName<Features> observe_features(const Model& model, const std::vector<std::string>& tensors,
                                  const SampleSet& samples, const Host& host) {
  ByName<Features> seen;
  for (const std::string& name : tensors) seen.try_emplace(name);
  FloatRun(model, tensors, samples, host)
      .visit(0, samples.size(), "Measuring features",
             [&](size_t /*turn*/, const std::string& name, const Tensor& tensor) {
               add_rows(tensor, seen.at(name));
             });
  return seen;
}

}  // namespace quantscope::calibrate
