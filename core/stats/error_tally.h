#pragma once

#include <optional>
#include <span>
#include <vector>

#include "core/stats/channel_axis.h"
#include "core/stats/histogram.h"
#include "core/stats/subtotals.h"
#include "core/tensor/tensor.h"

namespace quantscope::inline stats {

/// The error of a series of tensor pairs, in all and per channel. It keeps nothing of the tensors.
class ErrorTally {
 public:
  enum class Histograms : uint8_t { no, yes };

  ErrorTally(std::optional<size_t> channel_axis, Histograms histograms);

  /// Two numeric tensors of one shape. Returns the sums of this pair alone. `sample` is their index
  /// in the whole series, if some are left out or tallied elsewhere.
  ErrorSums add(const Tensor& reference, const Tensor& candidate,
                std::optional<size_t> sample = {});
  /// Gives the very figures that adding the other's pairs would have.
  void append(ErrorTally later);
  void pack(Packer& packer);

  ErrorFigures figures() const;
  /// Nothing if the tensors had no steady channel axis.
  std::optional<size_t> channel_axis() const { return axis_.axis(); }
  /// Empty without one.
  std::vector<ErrorSums> channels() const { return channels_.total(); }

  // With Histograms::yes only.
  const HistogramPair& histograms() const { return histograms_.value(); }
  const HistogramPair& histograms(size_t channel) const { return channel_histograms_.at(channel); }

 private:
  ErrorSums add_run(size_t channel, std::span<const float> reference,
                    std::span<const float> candidate);
  void count_run(size_t channel, std::span<const float> reference, std::span<const float> candidate,
                 const ErrorSums& sums);
  /// With the channels last.
  ErrorSums add_columns(std::span<const float> reference, std::span<const float> candidate);
  void count_rows(std::span<const float> reference, std::span<const float> candidate,
                  std::span<const ErrorSums> columns, const ErrorSums& sums);
  ErrorSums add_gathered(const ChannelLayout& layout, std::span<const float> reference,
                         std::span<const float> candidate);

  std::optional<size_t> given_axis_;
  ChannelAxis axis_;
  uint64_t added_ = 0;
  uint64_t mismatches_ = 0;
  Subtotals<ErrorSums> total_;
  Subtotals<std::vector<ErrorSums>> channels_;
  std::vector<ErrorSums> present_;  ///< the channels of the pair that is being added
  std::optional<HistogramPair> histograms_;
  std::vector<HistogramPair> channel_histograms_;
};

}  // namespace quantscope::inline stats
