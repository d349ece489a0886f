#pragma once

#include <bit>
#include <cstdint>
#include <utility>
#include <vector>

#include "core/io/packer.h"

namespace quantscope::inline stats {

inline void add_to(double& sum, double term) { sum += term; }

template <typename T>
void add_to(std::vector<T>& sums, const std::vector<T>& terms) {
  Packer::require(sums.size() == terms.size());
  for (size_t i = 0; i < sums.size(); ++i) add_to(sums[i], terms[i]);
}

/// A floating-point sum over samples, which is the same to the last bit however they are split into
/// stretches. Each eight samples are added in turn, then each eight of those sums, and so on up a
/// tree. A stretch holds a running sum for each level, and the terms that belong to an earlier
/// one's.
template <typename T>
class Subtotals {
 public:
  /// In the order of the samples. Some may be missing.
  void add(uint64_t sample, T term) {
    if (roots_.empty()) first_ = sample;
    while (roots_.size() >= 2) {
      Root& left = roots_.rbegin()[1];
      const int bits = bits_below_fork(left.sample, roots_.back().sample);
      const bool awaits_later = bits > bits_below_fork(roots_.back().sample, sample);
      if (awaits_later || left.sample >> bits << bits < first_) break;
      add_to(left.sum, roots_.back().sum);
      roots_.pop_back();
    }
    roots_.push_back({sample, std::move(term)});
  }

  void append(Subtotals later) {  // NOLINT(performance-unnecessary-value-param): it is moved from
    for (Root& root : later.roots_) add(root.sample, std::move(root.sum));
  }

  T total() const {
    if (roots_.empty()) return {};
    Subtotals whole;
    for (const Root& root : roots_) {
      whole.add(root.sample, root.sum);
      whole.first_ = 0;
    }
    whole.add(kPastAll, {});
    return std::move(whole.roots_.front().sum);
  }

  void pack(Packer& packer) { packer(first_, roots_); }

 private:
  static constexpr uint64_t kPastAll = uint64_t{1} << 62;

  /// Of the indices under the lowest node that has both samples under it, so many bits vary.
  static int bits_below_fork(uint64_t a, uint64_t b) {
    constexpr int kBitsPerLevel = 3;
    const auto differing = static_cast<int>(std::bit_width(a ^ b));
    return (differing + kBitsPerLevel - 1) / kBitsPerLevel * kBitsPerLevel;
  }

  struct Root {
    uint64_t sample = 0;  ///< the first under it
    T sum;

    void pack(Packer& packer) {
      packer(sample, sum);
      Packer::require(sample < kPastAll);
    }
  };

  uint64_t first_ = 0;  ///< another stretch may have any sample before it
  std::vector<Root> roots_;
};

}  // namespace quantscope::inline stats
