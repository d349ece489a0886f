#pragma once

#include "core/analysis/analysis.h"
#include "wasm/viewer/view.h"

namespace quantscope {

/// Both sides' values in one plot, with the limits of the candidate's storage.
class HistogramPlot {
 public:
  void draw(Scene& scene, const Distribution& distribution, float height);

 private:
  /// The rare outliers that stretch a range cannot be seen on a linear scale.
  bool logarithmic_ = true;
};

}  // namespace quantscope
