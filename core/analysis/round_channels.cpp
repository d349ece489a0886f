#include "core/analysis/round_channels.h"

#include <bit>
#include <cmath>
#include <cstdint>

namespace quantscope::inline analysis {
namespace {

/// About 20 figures each, which makes one and a half megabytes.
constexpr size_t kMostExactChannels = 25'000;
constexpr int kBitsOfSqnr = 10;
constexpr int kBitsOfOthers = 7;

/// To so many bits of its mantissa.
float rounded(float value, int bits) {
  const uint32_t unit = uint32_t{1} << (23 - bits);
  const auto result =
      std::bit_cast<float>((std::bit_cast<uint32_t>(value) + unit / 2) & ~(unit - 1));
  return std::isfinite(value) && std::isfinite(result) ? result : value;
}

void round_column(std::vector<float>& column, int bits) {
  for (float& value : column) value = rounded(value, bits);
}

void round_errors(ChannelErrors& errors) {
  round_column(errors.sqnr_db, kBitsOfSqnr);
  for (float& cosine : errors.cosine) cosine = 1 - rounded(1 - cosine, kBitsOfOthers);
  for (std::vector<float>* column :
       {&errors.mse, &errors.mean_abs, &errors.max_abs, &errors.mean_shift, &errors.candidate_min,
        &errors.candidate_max}) {
    round_column(*column, kBitsOfOthers);
  }
}

void for_each_channels(auto& analysis, auto visit) {
  for (auto& layer : analysis.layers) {
    if (layer.distribution.channels) visit(*layer.distribution.channels);
  }
  for (auto& weight : analysis.weights) {
    if (weight.distribution.channels) visit(*weight.distribution.channels);
  }
}

}  // namespace

std::optional<Analysis> with_rounded_channels(const Analysis& analysis) {
  size_t count = 0;
  for_each_channels(analysis,
                    [&](const Channels& channels) { count += channels.error.sqnr_db.size(); });
  if (count <= kMostExactChannels) return std::nullopt;

  Analysis result = analysis;
  for_each_channels(result, [](Channels& channels) {
    round_column(channels.reference_min, kBitsOfOthers);
    round_column(channels.reference_max, kBitsOfOthers);
    round_errors(channels.error);
    round_errors(channels.isolated);
  });
  return result;
}

}  // namespace quantscope::inline analysis
