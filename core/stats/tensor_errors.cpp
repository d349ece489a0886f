#include "core/stats/tensor_errors.h"

#include "core/stats/kernels.h"
#include "core/tensor/convert.h"

namespace quantscope::inline stats {

ErrorSums errors_between(const Tensor& expected, const Tensor& actual) {
  const Tensor reference = convert(expected, ElementType::float32);
  const Tensor candidate = actual.shape() == expected.shape()
                               ? convert(actual, ElementType::float32)
                               : Tensor::zeros(ElementType::float32, expected.shape());
  return sum_errors(reference.values<float>(), candidate.values<float>());
}

}  // namespace quantscope::inline stats
