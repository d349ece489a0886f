#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "core/analysis/excerpts.h"
#include "core/stats/error_sums.h"

namespace quantscope::metrics {

struct SampleId {
  size_t index = 0;
  std::string_view name;
};

/// Keeps the worst of a series of tensor pairs: the worst channels of the worst samples, and the
/// worst elements of all, with the plane of the very worst.
class ExcerptTally {
 public:
  /// The more `layers` have a tally at once, the coarser the planes.
  ExcerptTally(std::optional<size_t> channel_axis, size_t layers);

  /// Two numeric tensors of one shape. Their `sums` tell at once that most pairs are of no
  /// interest.
  void add(SampleId sample, const Tensor& reference, const Tensor& candidate,
           const ErrorSums& sums);
  void append(ExcerptTally later);
  void pack(Packer& packer);
  Excerpts result() const;
  /// Puts a channel of another pair first in that result.
  void lead_with(SampleId sample, const Tensor& reference, const Tensor& candidate, size_t channel,
                 Excerpts& excerpts) const;

 private:
  struct Pair;
  struct KeptSample {
    double badness = 0;
    std::vector<Plane> planes;

    void pack(Packer& packer);
  };

  std::vector<Plane> worst_planes(const Pair& pair) const;
  Plane plane_of(const Pair& pair, size_t channel) const;
  void add_elements(const Pair& pair);
  /// What an element's gap has to exceed to be listed.
  float least_gap() const;

  std::optional<size_t> channel_axis_;
  size_t side_;
  std::vector<KeptSample> samples_;  ///< worst first
  std::vector<WorstElement> elements_;
  std::optional<Plane> worst_elements_plane_;
};

}  // namespace quantscope::metrics
