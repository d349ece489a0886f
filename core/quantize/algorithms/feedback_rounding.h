#pragma once

#include <vector>

#include "core/base/host.h"
#include "core/encodings/grid.h"

namespace quantscope::quantize {

/// Output channels that read the same inputs. Matrices are stored a row or a patch after the other.
struct RoundingProblem {
  size_t rows = 0;
  std::vector<RowGrid> grids;  ///< one for each row, or one for each weight
  std::vector<float> weights;
  std::vector<float> exact_patches;  ///< as the float model feeds the layer
  std::vector<float> noisy_patches;  ///< as the quantized model does
  /// How many of them, at the end, are each the mean of all of one sample's patches.
  size_t sample_means = 0;
  bool has_bias = true;
  bool may_rescale = false;  ///< each row may take any scale
  /// Each row's scale is tried times each of these.
  std::vector<float> scale_factors = {1};
};

struct RoundedRows {
  std::vector<float> weights;  ///< on their grids
  std::vector<float> scales;
  std::vector<float> bias_shifts;
};

/// Weights whose results on the noisy patches are near the exact weights' on the exact ones.
RoundedRows round_with_feedback(RoundingProblem problem, const Workers& workers);

}  // namespace quantscope::quantize
