#pragma once

#include <optional>
#include <vector>

#include "core/analysis/analysis.h"
#include "wasm/viewer/plots/histogram_plot.h"
#include "wasm/viewer/plots/sqnr_axis.h"

namespace quantscope::viewer {

/// A tensor channel by channel: its error, its range and its scales, on one axis that zooms.
class ChannelPlots {
 public:
  // What they are given must outlive them, and have channels.
  explicit ChannelPlots(const LayerResult& layer);
  explicit ChannelPlots(const WeightResult& weight);

  bool shows(const Distribution& distribution) const { return &distribution == &distribution_; }
  size_t count() const { return axis_.count(); }
  /// The one with the lowest SQNR that has anything to show.
  size_t worst() const;

  /// Returns the channel that was clicked.
  std::optional<size_t> draw(Scene& scene, size_t selected, float plot_height);
  /// The figures of one channel, and its histogram if it is among the worst.
  void draw_channel(Scene& scene, size_t channel, float plot_height);

 private:
  ChannelPlots(const Distribution& distribution, const char* error_name, const ErrorFigures& error,
               const ErrorFigures& isolated);

  void draw_errors(Scene& scene, size_t selected, float height);
  void draw_ranges(Scene& scene, size_t selected, float height);
  void draw_scales(Scene& scene, size_t selected, float height);
  /// Within a plot, under its points.
  void follow_pointer(Scene& scene, size_t selected, std::span<const float> heights);

  const Distribution& distribution_;
  const Channels& channels_;
  const char* error_name_;
  std::vector<float> error_;
  std::vector<float> isolated_;
  SqnrAxis sqnr_;
  IndexAxis axis_;
  HistogramPlot histogram_{"channel-histograms"};
  std::optional<size_t> hovered_;
  std::optional<size_t> clicked_;
};

}  // namespace quantscope::viewer
