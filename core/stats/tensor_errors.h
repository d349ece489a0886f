#pragma once

#include "core/stats/error_sums.h"
#include "core/tensor/tensor.h"

namespace quantscope::inline stats {

/// For tensors of any numeric type. One of another shape counts as all zeros.
ErrorSums errors_between(const Tensor& expected, const Tensor& actual);

}  // namespace quantscope::inline stats
