#include "core/stats/storage_tally.h"

#include <bit>
#include <numeric>

#include "core/stats/counting.h"
#include "core/stats/kernels.h"
#include "core/tensor/convert.h"

namespace quantscope::inline stats {
namespace {

uint64_t sum(const std::vector<uint64_t>& counts) {
  return std::accumulate(counts.begin(), counts.end(), uint64_t{0});
}

void mark_per_channel(const ChannelLayout& layout, std::span<const uint8_t> codes,
                      std::span<uint8_t> seen) {
  constexpr size_t kBytes = 32;
  layout.for_each_run([&](size_t channel, size_t offset) {
    const auto own = seen.subspan(channel * kBytes).first<kBytes>();
    layout.inner == 1 ? mark_code(codes[offset], own.data())
                      : mark_codes(codes.subspan(offset, layout.inner), own);
  });
}

uint64_t count_bits(std::span<const uint8_t> bytes) {
  return std::transform_reduce(bytes.begin(), bytes.end(), uint64_t{0}, std::plus(),
                               [](uint8_t byte) { return std::popcount(byte); });
}

}  // namespace

void ClipTally::add(const Tensor& values, Extent limits) {
  const Tensor converted = convert(values, ElementType::float32);
  const std::span<const float> floats = converted.values<float>();
  const ChannelLayout layout = axis_.next(values.shape());
  if (layout.channels == 1) clipped_ = {sum(clipped_)};
  clipped_.resize(layout.channels);
  elements_ += floats.size();

  // Most stretches hold nothing to attribute, and one long scan is faster than many short ones.
  const size_t row = layout.channels * layout.inner;
  for (size_t start = 0; start < floats.size(); start += row) {
    if (layout.inner < 64 && count_outside(floats.subspan(start, row), limits) == 0) continue;
    for (size_t channel = 0; channel < layout.channels; ++channel) {
      const auto run = floats.subspan(start + channel * layout.inner, layout.inner);
      clipped_[channel] += run.size() == 1 ? size_t{run[0] < limits.min || run[0] > limits.max}
                                           : count_outside(run, limits);
    }
  }
}

void ClipTally::append(const ClipTally& later) {
  axis_.append(later.axis_);
  elements_ += later.elements_;
  if (!axis_.axis()) {
    clipped_ = {sum(clipped_) + sum(later.clipped_)};
    return;
  }
  clipped_.resize(std::max(clipped_.size(), later.clipped_.size()));
  for (size_t channel = 0; channel < later.clipped_.size(); ++channel)
    clipped_[channel] += later.clipped_[channel];
}

std::optional<double> ClipTally::share() const {
  if (elements_ == 0) return std::nullopt;
  return static_cast<double>(sum(clipped_)) / static_cast<double>(elements_);
}

std::vector<float> ClipTally::share_per_channel() const {
  std::vector<float> shares;
  if (!axis_.axis() || elements_ == 0) return shares;
  for (const uint64_t count : clipped_) {
    shares.push_back(static_cast<float>(static_cast<double>(count * clipped_.size()) /
                                        static_cast<double>(elements_)));
  }
  return shares;
}

void CodeTally::add(const Tensor& codes) {
  const int bits = bits_of(codes.type());
  if (bits > 16) return;
  if (bits > 8) axis_ = ChannelAxis(std::nullopt);
  const ChannelLayout layout = axis_.next(codes.shape());
  row_bytes_ = (bits > 8 ? 65536 : 256) / 8;
  if (seen_.size() > layout.channels * row_bytes_) seen_ = seen_anywhere();
  seen_.resize(layout.channels * row_bytes_);
  if (bits > 8) {
    for (const uint16_t code : codes.values<uint16_t>()) mark_code(code, seen_.data());
  } else {
    const Tensor bytes = bits == 8 ? codes : convert(codes, ElementType::int8);
    mark_per_channel(layout, bytes.values<uint8_t>(), seen_);
  }
}

void CodeTally::append(const CodeTally& later) {
  if (later.seen_.empty()) return;
  axis_.append(later.axis_);
  Packer::require(seen_.empty() || row_bytes_ == later.row_bytes_);
  row_bytes_ = later.row_bytes_;
  const std::vector<uint8_t> more = axis_.axis() ? later.seen_ : later.seen_anywhere();
  if (!axis_.axis()) seen_ = seen_anywhere();
  seen_.resize(more.size());
  for (size_t i = 0; i < more.size(); ++i) seen_[i] |= more[i];
}

void CodeTally::pack(Packer& packer) {
  packer(axis_, row_bytes_, seen_);
  Packer::require(seen_.empty() || (row_bytes_ > 0 && seen_.size() % row_bytes_ == 0));
}

std::vector<uint8_t> CodeTally::seen_anywhere() const {
  std::vector<uint8_t> merged(row_bytes_);
  for (size_t start = 0; start < seen_.size(); start += row_bytes_) {
    for (size_t i = 0; i < row_bytes_; ++i) merged[i] |= seen_[start + i];
  }
  return merged;
}

std::optional<uint64_t> CodeTally::used() const {
  if (seen_.empty()) return std::nullopt;
  return count_bits(seen_anywhere());
}

std::vector<float> CodeTally::used_per_channel() const {
  std::vector<float> used;
  if (!axis_.axis()) return used;
  for (size_t start = 0; start < seen_.size(); start += row_bytes_) {
    const auto row = std::span(seen_).subspan(start, row_bytes_);
    used.push_back(static_cast<float>(count_bits(row)));
  }
  return used;
}

}  // namespace quantscope::inline stats
