#include "core/stats/storage_tally.h"

#include <numeric>

#include "core/stats/kernels.h"
#include "core/tensor/convert.h"

namespace quantscope {
namespace {

uint64_t sum(const std::vector<uint64_t>& counts) {
  return std::accumulate(counts.begin(), counts.end(), uint64_t{0});
}

template <typename Code>
void mark(const ChannelLayout& layout, std::span<const Code> codes, uint8_t* seen) {
  layout.for_each_run([&](size_t channel, size_t offset) {
    uint8_t* const row = seen + (channel << (8 * sizeof(Code)));
    for (const Code code : codes.subspan(offset, layout.inner)) row[code] = 1;
  });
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
  codes_ = bits > 8 ? 65536 : 256;
  if (seen_.size() > layout.channels * codes_) seen_ = seen_anywhere();
  seen_.resize(layout.channels * codes_);
  if (bits > 8) {
    mark(layout, codes.values<uint16_t>(), seen_.data());
  } else {
    const Tensor bytes = bits == 8 ? codes : convert(codes, ElementType::int8);
    mark(layout, bytes.values<uint8_t>(), seen_.data());
  }
}

void CodeTally::append(const CodeTally& later) {
  if (later.seen_.empty()) return;
  axis_.append(later.axis_);
  Packer::require(seen_.empty() || codes_ == later.codes_);
  codes_ = later.codes_;
  const std::vector<uint8_t> more = axis_.axis() ? later.seen_ : later.seen_anywhere();
  if (!axis_.axis()) seen_ = seen_anywhere();
  seen_.resize(more.size());
  for (size_t i = 0; i < more.size(); ++i) seen_[i] |= more[i];
}

void CodeTally::pack(Packer& packer) {
  packer(axis_, codes_, seen_);
  Packer::require(seen_.empty() || (codes_ > 0 && seen_.size() % codes_ == 0));
}

std::vector<uint8_t> CodeTally::seen_anywhere() const {
  std::vector<uint8_t> merged(codes_);
  for (size_t start = 0; start < seen_.size(); start += codes_) {
    for (size_t code = 0; code < codes_; ++code) merged[code] |= seen_[start + code];
  }
  return merged;
}

std::optional<uint64_t> CodeTally::used() const {
  if (seen_.empty()) return std::nullopt;
  return std::ranges::count(seen_anywhere(), 1);
}

std::vector<float> CodeTally::used_per_channel() const {
  std::vector<float> used;
  if (!axis_.axis()) return used;
  for (size_t start = 0; start < seen_.size(); start += codes_) {
    const auto row = std::span(seen_).subspan(start, codes_);
    used.push_back(static_cast<float>(std::ranges::count(row, 1)));
  }
  return used;
}

}  // namespace quantscope
