#include "core/metrics/pair_tally.h"

#include <cmath>
#include <limits>
#include <numeric>

#include "core/encodings/storage.h"

namespace quantscope::metrics {
namespace {

constexpr size_t kWorstChannels = 4;
constexpr float kMissing = std::numeric_limits<float>::quiet_NaN();

float cell(std::optional<double> figure) { return figure ? static_cast<float>(*figure) : kMissing; }

Histograms both_sides(const HistogramPair& pair) {
  return {pair.bins(Side::reference), pair.bins(Side::candidate)};
}

ChannelErrors columns_of(const std::vector<ErrorSums>& channels) {
  ChannelErrors columns;
  for (const ErrorSums& sums : channels) {
    const ErrorFigures figures = sums.figures();
    columns.sqnr_db.push_back(cell(figures.sqnr_db));
    columns.cosine.push_back(cell(figures.cosine));
    columns.mse.push_back(cell(figures.mse));
    columns.mean_abs.push_back(cell(figures.mean_abs));
    columns.max_abs.push_back(cell(figures.max_abs));
    columns.mean_shift.push_back(cell(figures.mean_shift));
    columns.candidate_min.push_back(sums.candidate.empty() ? kMissing : sums.candidate.min);
    columns.candidate_max.push_back(sums.candidate.empty() ? kMissing : sums.candidate.max);
    columns.non_finite.push_back(static_cast<float>(sums.non_finite));
  }
  return columns;
}

std::vector<WorstChannel> worst_channels(const ErrorTally& tally,
                                         const std::vector<ErrorSums>& channels,
                                         const ChannelErrors& columns) {
  std::vector<size_t> order(channels.size());
  std::iota(order.begin(), order.end(), 0);
  const auto rank = [&](size_t channel) {
    const ErrorSums& sums = channels[channel];
    // A silent channel has the lowest SQNR there is, and nothing to show.
    const bool silent = sums.reference_energy == 0;
    return std::tuple(sums.new_non_finite == 0, silent, silent ? 0 : columns.sqnr_db[channel],
                      channel);
  };
  const size_t count = std::min(kWorstChannels, order.size());
  std::ranges::partial_sort(order, order.begin() + static_cast<ptrdiff_t>(count), {}, rank);
  std::vector<WorstChannel> worst;
  for (const size_t channel : std::span(order).first(count)) {
    worst.push_back({channel, both_sides(tally.histograms(channel))});
  }
  return worst;
}

}  // namespace

PairTally::PairTally(std::optional<size_t> channel_axis, std::optional<ElementType> stored_as,
                     std::optional<Encoding> stored_under)
    : narrowed_to(stored_as),
      encoding(std::move(stored_under)),
      error(channel_axis, ErrorTally::Histograms::yes),
      clipped(channel_axis),
      codes(channel_axis) {}

std::optional<PairTally::Reach> PairTally::reach_of(const Tensor& values) const {
  const auto reach = [](Tensor tensor, Range limits) {
    return Reach{std::move(tensor),
                 {static_cast<float>(limits.min), static_cast<float>(limits.max)}};
  };
  // Within half a step of the last code, a value is rounded rather than clipped.
  constexpr double kHalfStep = 0.5;
  if (encoding && encoding->per_tensor()) return reach(values, limits_of(*encoding, kHalfStep));
  if (encoding) {
    return reach(to_code_units(values, *encoding),
                 {encoding->codes().min - kHalfStep, encoding->codes().max + kHalfStep});
  }
  constexpr double kRoundsToLargestHalf = 65519.996;
  if (narrowed_to != ElementType::float16) return std::nullopt;
  return reach(values, {-kRoundsToLargestHalf, kRoundsToLargestHalf});
}

void PairTally::append(PairTally later) {
  error.append(std::move(later.error));
  clipped.append(later.clipped);
  codes.append(later.codes);
}

Distribution PairTally::distribution(const ErrorTally* isolated) const {
  Distribution result{.histograms = both_sides(error.histograms()),
                      .clipped = clipped.share(),
                      .codes_used = codes.used()};
  if (narrowed_to) result.storage = storage_of(*narrowed_to, encoding);
  if (encoding && result.codes_used) {
    result.codes_available = uint64_t{1} << bits_of(encoding->type);
  }
  const std::vector<ErrorSums> all_sums = error.channels();
  if (all_sums.empty()) return result;

  if (encoding && !encoding->per_tensor() && encoding->block_size == 0) {
    result.channel_scales = {encoding->axis, encoding->scales, encoding->zero_points};
  }
  Channels& channels = result.channels.emplace();
  channels.axis = error.channel_axis().value();
  for (const ErrorSums& sums : all_sums) {
    channels.reference_min.push_back(sums.reference.empty() ? kMissing : sums.reference.min);
    channels.reference_max.push_back(sums.reference.empty() ? kMissing : sums.reference.max);
  }
  channels.clipped = clipped.share_per_channel();
  channels.codes_used = codes.used_per_channel();
  channels.error = columns_of(all_sums);
  if (isolated) channels.isolated = columns_of(isolated->channels());
  channels.worst = worst_channels(error, all_sums, channels.error);
  return result;
}

}  // namespace quantscope::metrics
