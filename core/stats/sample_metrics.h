#pragma once

#include "core/stats/figures.h"
#include "core/tensor/tensor.h"

namespace quantscope::inline stats {

/// Of two numeric tensors with as many elements, at least one. Unlike our own figures, these do
/// not leave out NaN and infinity. The cosine is NaN if just one side is all zeros.
SampleMetrics sample_metrics(const Tensor& reference, const Tensor& candidate);

}  // namespace quantscope::inline stats
