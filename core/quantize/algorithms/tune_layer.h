#pragma once

#include <vector>

#include "core/base/host.h"
#include "core/encodings/encodings.h"
#include "core/encodings/grid.h"
#include "core/graph/linear_layer.h"
#include "core/run/matrix_products.h"

namespace quantscope::quantize {

struct LayerToTune {
  const LinearLayer* linear;
  Grid grid;                 ///< of its weights
  bool may_rescale = true;   ///< not if a target derives the scales, or saturation set them
  bool keeps_codes = false;  ///< only its bias is set
};

/// One tensor in each sample, as the float model and the draft compute it.
struct BothSides {
  std::vector<Tensor> exact;
  std::vector<Tensor> noisy;
};

/// Rounds a layer's weights in the draft, and sets its bias. `skipped` is empty, or what the
/// layer's result is added to: the layer then makes up for that tensor's error too.
void tune_layer(const LayerToTune& task, const Graph& source, const BothSides& inputs,
                const BothSides& skipped, const MatrixProducts& products, const Workers& workers,
                EncodedModel& draft);

}  // namespace quantscope::quantize
