#pragma once

#include <optional>

#include "core/analysis/analysis.h"
#include "wasm/viewer/plots/plot.h"

namespace quantscope::viewer {

/// Both sides' values in one plot, with the grid and the limits of the candidate's storage.
class HistogramPlot {
 public:
  /// `name` is that of its landmark.
  explicit HistogramPlot(const char* name) : name_(name) {}

  /// `histograms` must stay where it is while it is on show.
  void draw(Scene& scene, const Histograms& histograms, const std::optional<Storage>& storage,
            float height);
  void toggle_scale() { logarithmic_ = !logarithmic_; }

 private:
  void draw_legend(Scene& scene, const Histograms& histograms, const Storage& storage,
                   int grid_stride);

  const char* name_;
  /// The rare outliers that stretch a range cannot be seen on a linear scale.
  bool logarithmic_ = true;
  const Histograms* shown_ = nullptr;
  std::optional<Zoom> zoom_;
};

}  // namespace quantscope::viewer
