#pragma once

#include <optional>
#include <span>
#include <vector>

#include "core/stats/figures.h"
#include "wasm/viewer/plots/plot.h"

namespace quantscope::viewer {

/// NaN if there is none, and minus infinity for new non-finite values.
float sqnr_of(const std::optional<ErrorFigures>& error);

/// A vertical axis of SQNR. At their 200 dB exact tensors would flatten all others, so they get a
/// level just above the measured ones; those with NaN or infinity get one just below.
class SqnrAxis {
 public:
  /// Replaces each figure by the height at which it is drawn.
  explicit SqnrAxis(std::span<std::vector<float>* const> series);

  void set_up() const;

 private:
  Ticks ticks_;
  Range limits_;
};

}  // namespace quantscope::viewer
