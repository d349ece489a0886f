#include "core/calibrate/observations.h"

#include <cmath>
#include <functional>

#include "core/tensor/layout.h"

namespace quantscope::calibrate {
namespace {

// A channel's 8 octaves reach down to one step of 8-bit codes. A whole tensor's 24 leave room for
// outliers.
const FloatHistogram kOfChannel{.mantissa_bits = 4, .bins = 8 << 4};
const FloatHistogram kOfTensor{.mantissa_bits = 6, .bins = 24 << 6};

/// Adds up each channel along the last axis.
template <typename Term>
void add_columns(std::span<const float> values, std::span<double> sums, Term term) {
  for (size_t row = 0; row < values.size(); row += sums.size()) {
    for (size_t i = 0; i < sums.size(); ++i) sums[i] += term(values[row + i]);
  }
}

}  // namespace

void TensorObservations::add(size_t sample, const Tensor& tensor) {
  auto& [axis, shape, histograms, zeros, positions] = seen_;
  if (histograms.empty() && axis && !resolve_axis(*axis, tensor.rank())) axis.reset();
  const auto layout = ChannelLayout::around(
      tensor.shape(), axis ? resolve_axis(*axis, tensor.rank()) : std::nullopt);
  const bool by_channel = seen_.has_channel_histograms();
  if (histograms.empty()) {
    shape = tensor.shape();
    zeros.resize(layout.channels);
    by_channel ? histograms.assign(layout.channels, kOfChannel) : histograms.assign(1, kOfTensor);
  }
  if (layout.channels != zeros.size())
    throw std::logic_error("a tensor's channels changed in number");

  const std::span<const float> values = tensor.values<float>();
  std::vector<double> sums = zeros;
  if (by_channel || !axis) {
    layout.for_each_run([&](size_t channel, size_t offset) {
      sums[channel] += seen_.histograms[channel].add(values.subspan(offset, layout.inner));
    });
  } else {
    histograms[0].add(values);
    // The test for each value would keep the loop from being vectorized.
    histograms[0].non_finite == 0
        ? add_columns(values, sums, std::identity())
        : add_columns(values, sums, [](float value) { return std::isfinite(value) ? value : 0; });
  }
  sums_.add(sample, std::move(sums));
  positions += layout.outer * layout.inner;
}

void TensorObservations::append(TensorObservations later) {
  if (later.seen_.histograms.empty()) return;
  if (seen_.histograms.empty()) {
    *this = std::move(later);
    return;
  }
  Packer::require(seen_.histograms.size() == later.seen_.histograms.size());
  for (size_t i = 0; i < seen_.histograms.size(); ++i)
    seen_.histograms[i].merge(std::move(later.seen_.histograms[i]));
  seen_.positions += later.seen_.positions;
  sums_.append(std::move(later.sums_));
}

std::optional<TensorStatistics> TensorObservations::statistics() && {
  if (seen_.histograms.empty()) return std::nullopt;
  seen_.sums = sums_.total();
  return std::move(seen_);
}

void TensorObservations::pack(Packer& packer) {
  auto& [axis, shape, histograms, zeros, positions] = seen_;
  packer(axis, shape, histograms, zeros, positions, sums_);
}

void Observations::append(Observations later) {
  samples += later.samples;
  for (auto& [name, seen] : later.tensors) tensors[name].append(std::move(seen));
}

Statistics Observations::statistics() && {
  Statistics result{static_cast<size_t>(samples)};
  for (auto& [name, seen] : tensors) {
    if (auto own = std::move(seen).statistics()) result.tensors.emplace(name, std::move(*own));
  }
  return result;
}

void PartialCalibration::append(PartialCalibration later) {
  model_checksum = later.model_checksum;
  fitted.append(std::move(later.fitted));
  held_out.append(std::move(later.held_out));
  sample_checksums.insert(sample_checksums.end(), later.sample_checksums.begin(),
                          later.sample_checksums.end());
}

Calibration PartialCalibration::finish() && {
  Observations all = fitted;
  all.append(std::move(held_out));
  Calibration result{model_checksum, std::move(fitted).statistics(), std::move(all).statistics(),
                     std::move(sample_checksums)};
  std::erase_if(result.all.tensors,
                [&](const auto& entry) { return !result.fitted.find(entry.first); });
  return result;
}

}  // namespace quantscope::calibrate
