#pragma once

#include <functional>
#include <span>
#include <vector>

#include "core/base/host.h"
#include "core/encodings/grid.h"
#include "core/run/matrix_products.h"

namespace quantscope::quantize {

/// Output channels that read the same inputs. Matrices are stored a row or a patch after the other.
struct RoundingProblem {
  size_t rows = 0;
  size_t kernel_size = 1;      ///< a row has so many weights for one input channel after the other
  std::vector<RowGrid> grids;  ///< one for each row, unless there is `block_grids`
  std::vector<float> weights;
  std::vector<float> exact_patches;  ///< as the float model feeds the layer
  std::vector<float> noisy_patches;  ///< as the quantized model does
  /// How many of them, at the end, are each the mean of all of one sample's patches.
  size_t sample_means = 0;
  bool has_bias = true;
  bool may_rescale = false;  ///< each row may take any scale
  /// Each row's scale is tried times each of these.
  std::vector<float> scale_factors = {1};
  /// If there are blocks: gives a grid for each weight of a row, from the numbers that are to be
  /// rounded and what an error in each costs. Several threads may call it, for different rows.
  std::function<std::vector<RowGrid>(size_t row, std::span<const float> weights,
                                     std::span<const float> importance)>
      block_grids;
  /// Empty, or for each patch but the means, what each row's result should have on top of its own.
  std::vector<float> owed_results;
  bool revisits = false;    ///< each code is chosen again at the end, which pays under 8 bits
  bool are_tokens = false;  ///< a few patches may be hundreds of times the size of the others
};

struct RoundedRows {
  std::vector<float> weights;  ///< on their grids
  std::vector<float> scales;
  std::vector<float> bias_shifts;
};

/// Weights whose results on the noisy patches are near the exact weights' on the exact ones.
RoundedRows round_with_feedback(RoundingProblem problem, const MatrixProducts& runtime,
                                const Workers& workers);

}  // namespace quantscope::quantize
