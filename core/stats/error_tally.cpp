#include "core/stats/error_tally.h"

#include <array>
#include <cmath>
#include <numeric>

#include "core/stats/kernels.h"
#include "core/tensor/convert.h"

namespace quantscope::inline stats {
namespace {

constexpr size_t kTensorBins = 256;
constexpr size_t kChannelBins = 32;
/// Shorter runs of a channel are gathered into longer ones, to keep the kernels busy.
constexpr size_t kShortestRun = 16;

uint64_t count_mismatches(const Tensor& reference, const Tensor& candidate) {
  // A float32 cannot tell large integers apart.
  const std::vector<int64_t> a = to_vector<int64_t>(reference);
  const std::vector<int64_t> b = to_vector<int64_t>(candidate);
  return std::inner_product(a.begin(), a.end(), b.begin(), uint64_t{0}, std::plus(),
                            std::not_equal_to());
}

Extent extent_of(const ErrorSums& sums) {
  Extent extent = sums.reference;
  extent.include(sums.candidate);
  return extent;
}

std::vector<float> column_of(std::span<const float> values, size_t column, size_t columns) {
  std::vector<float> own;
  for (size_t at = column; at < values.size(); at += columns) own.push_back(values[at]);
  return own;
}

}  // namespace

ErrorTally::ErrorTally(std::optional<size_t> channel_axis, Histograms histograms)
    : given_axis_(channel_axis), axis_(channel_axis) {
  if (histograms == Histograms::yes) histograms_.emplace(kTensorBins);
}

ErrorSums ErrorTally::add(const Tensor& reference, const Tensor& candidate,
                          std::optional<size_t> sample) {
  if (!is_float(reference.type()) && !is_float(candidate.type())) {
    mismatches_ += count_mismatches(reference, candidate);
  }
  const Tensor reference_floats = convert(reference, ElementType::float32);
  const Tensor candidate_floats = convert(candidate, ElementType::float32);
  const std::span<const float> r = reference_floats.values<float>();
  const std::span<const float> c = candidate_floats.values<float>();

  // A pair is summed in the same order whatever came before it, even once the axis is given up.
  const ChannelLayout layout = ChannelAxis(given_axis_).next(reference.shape());
  axis_.next(reference.shape());
  present_.assign(layout.channels, {});
  if (histograms_) channel_histograms_.resize(layout.channels, HistogramPair(kChannelBins));

  ErrorSums sums;
  if (layout.channels == 1) {
    sums = add_run(0, r, c);
  } else if (layout.inner == 1) {
    sums = add_columns(r, c);
  } else if (layout.inner < kShortestRun && layout.outer > 1) {
    sums = add_gathered(layout, r, c);
  } else {
    layout.for_each_run([&](size_t channel, size_t offset) {
      sums.merge(
          add_run(channel, r.subspan(offset, layout.inner), c.subspan(offset, layout.inner)));
    });
  }
  const uint64_t index = sample.value_or(added_++);
  total_.add(index, sums);
  if (axis_.axis()) {
    channels_.add(index, std::move(present_));
  } else {
    channels_ = {};
  }
  return sums;
}

void ErrorTally::append(ErrorTally later) {
  Packer::require(histograms_.has_value() == later.histograms_.has_value());
  axis_.append(later.axis_);
  mismatches_ += later.mismatches_;
  total_.append(std::move(later.total_));
  if (histograms_) histograms_->merge(std::move(*later.histograms_));
  if (!axis_.axis()) {
    channels_ = {};
    return;
  }
  channels_.append(std::move(later.channels_));
  channel_histograms_.resize(std::max(channel_histograms_.size(), later.channel_histograms_.size()),
                             HistogramPair(kChannelBins));
  for (size_t channel = 0; channel < later.channel_histograms_.size(); ++channel)
    channel_histograms_[channel].merge(std::move(later.channel_histograms_[channel]));
}

void ErrorTally::pack(Packer& packer) {
  packer(axis_, mismatches_, total_, channels_, histograms_, channel_histograms_);
}

ErrorSums ErrorTally::add_run(size_t channel, std::span<const float> reference,
                              std::span<const float> candidate) {
  const ErrorSums sums = sum_errors(reference, candidate);
  present_[channel].merge(sums);
  if (histograms_) count_run(channel, reference, candidate, sums);
  return sums;
}

void ErrorTally::count_run(size_t channel, std::span<const float> reference,
                           std::span<const float> candidate, const ErrorSums& sums) {
  HistogramPair& of_all = histograms_.value();
  HistogramPair& of_channel = channel_histograms_[channel];
  of_all.cover(extent_of(sums));
  of_channel.cover(extent_of(sums));
  const auto count = [&](Side side, std::span<const float> values, Extent own) {
    std::vector<float> finite;
    if (sums.non_finite > 0) {
      std::ranges::copy_if(values, std::back_inserter(finite),
                           [](float value) { return std::isfinite(value); });
      values = finite;
    }
    count_bins(values, own, of_all.ring(side), of_channel.ring(side));
  };
  count(Side::reference, reference, sums.reference);
  count(Side::candidate, candidate, sums.candidate);
}

ErrorSums ErrorTally::add_columns(std::span<const float> reference,
                                  std::span<const float> candidate) {
  std::vector<ErrorSums> columns(present_.size());
  const size_t block = kMostTerms * columns.size();
  ErrorSums sums;
  for (size_t start = 0; start < reference.size(); start += block) {
    const auto r = reference.subspan(start, std::min(block, reference.size() - start));
    const auto c = candidate.subspan(start, r.size());
    sum_column_errors(r, c, columns);
    ErrorSums of_block;
    for (size_t channel = 0; channel < columns.size(); ++channel) {
      present_[channel].merge(columns[channel]);
      of_block.merge(columns[channel]);
    }
    sums.merge(of_block);
    if (histograms_) count_rows(r, c, columns, of_block);
  }
  return sums;
}

void ErrorTally::count_rows(std::span<const float> reference, std::span<const float> candidate,
                            std::span<const ErrorSums> columns, const ErrorSums& sums) {
  if (sums.non_finite > 0) {
    for (size_t channel = 0; channel < columns.size(); ++channel) {
      count_run(channel, column_of(reference, channel, columns.size()),
                column_of(candidate, channel, columns.size()), columns[channel]);
    }
    return;
  }
  HistogramPair& of_all = histograms_.value();
  of_all.cover(extent_of(sums));
  for (size_t channel = 0; channel < columns.size(); ++channel)
    channel_histograms_[channel].cover(extent_of(columns[channel]));
  std::vector<BinRing> rings(columns.size());
  for (const Side side : {Side::reference, Side::candidate}) {
    std::ranges::transform(channel_histograms_, rings.begin(),
                           [&](HistogramPair& own) { return own.ring(side); });
    count_columns(side == Side::reference ? reference : candidate, of_all.ring(side), rings);
  }
}

ErrorSums ErrorTally::add_gathered(const ChannelLayout& layout, std::span<const float> reference,
                                   std::span<const float> candidate) {
  // A tile is a cache line of channels wide, and small enough to stay in the first-level cache.
  constexpr size_t kTileChannels = 16;
  constexpr size_t kTileRun = 240;
  using Tile = std::array<float, kTileChannels * kTileRun>;
  Tile reference_tile;
  Tile candidate_tile;
  const auto gather = [&](std::span<const float> from, size_t rows, size_t channels, Tile& tile) {
    for (size_t row = 0; row < rows; ++row) {
      for (size_t channel = 0; channel < channels; ++channel) {
        std::copy_n(from.data() + (row * layout.channels + channel) * layout.inner, layout.inner,
                    tile.data() + channel * kTileRun + row * layout.inner);
      }
    }
  };

  ErrorSums sums;
  const size_t rows_per_tile = kTileRun / std::max<size_t>(layout.inner, 1);
  for (size_t first_row = 0; first_row < layout.outer; first_row += rows_per_tile) {
    const size_t rows = std::min(rows_per_tile, layout.outer - first_row);
    for (size_t first = 0; first < layout.channels; first += kTileChannels) {
      const size_t channels = std::min(kTileChannels, layout.channels - first);
      const size_t length = rows * layout.inner;
      const size_t start = (first_row * layout.channels + first) * layout.inner;
      gather(reference.subspan(start), rows, channels, reference_tile);
      gather(candidate.subspan(start), rows, channels, candidate_tile);
      for (size_t channel = 0; channel < channels; ++channel) {
        sums.merge(add_run(first + channel,
                           std::span(reference_tile).subspan(channel * kTileRun, length),
                           std::span(candidate_tile).subspan(channel * kTileRun, length)));
      }
    }
  }
  return sums;
}

ErrorFigures ErrorTally::figures() const {
  ErrorFigures result = total_.total().figures();
  result.mismatches = mismatches_;
  return result;
}

}  // namespace quantscope::inline stats
