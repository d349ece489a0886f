#pragma once

#include <bit>
#include <cstdint>
#include <utility>
#include <vector>

#include "core/io/packer.h"

namespace quantscope {

inline void add_to(double& sum, double term) { sum += term; }

template <typename T>
void add_to(std::vector<T>& sums, const std::vector<T>& terms) {
  Packer::require(sums.size() == terms.size());
  for (size_t i = 0; i < sums.size(); ++i) add_to(sums[i], terms[i]);
}

/// A floating-point sum over samples, which is the same to the last bit however they are split into
/// stretches. Samples 0 and 1 are added, then 2 and 3, then those two sums, and so on up a binary
/// tree. A stretch holds the roots of the subtrees that lie wholly in it, which are few.
template <typename T>
class Subtotals {
 public:
  /// In the order of the samples. Some may be missing.
  void add(uint64_t sample, T term) {
    if (roots_.empty()) first_ = sample;
    while (roots_.size() >= 2) {
      Root& left = roots_.rbegin()[1];
      const int height = std::bit_width(left.sample ^ roots_.back().sample);
      const bool awaits_later = height >= std::bit_width(roots_.back().sample ^ sample);
      if (awaits_later || left.sample >> height << height < first_) break;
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

}  // namespace quantscope
