#include "core/run/matrix_products.h"

#include <memory>
#include <span>

namespace quantscope::inline run {
namespace {

Model gemm_model(int64_t transposes_left) {
  const ValueType matrix{ElementType::float32, Shape{kDynamic, kDynamic}};
  return {.ir_version = 8,
          .opsets = {{"", 13}},
          .graph = {
              .inputs = {"left", "right"},
              .outputs = {"product"},
              .nodes =
                  {{"", "Gemm", "", {"left", "right"}, {"product"}, {{"transA", transposes_left}}}},
              .types = {{"left", matrix}, {"right", matrix}, {"product", matrix}}}};
}

/// It does not own the values.
Tensor borrowed(MatrixProducts::View view) {
  return Tensor({static_cast<int>(ElementType::float32),
                 {view.rows, view.columns},
                 {std::shared_ptr<void>(), std::as_bytes(std::span(view.values, 1)).data()}});
}

}  // namespace

MatrixProducts::MatrixProducts(const Runtime& runtime)
    : plain_(runtime, gemm_model(0), {"product"}, {}),
      transposed_(runtime, gemm_model(1), {"product"}, {}) {}

Tensor MatrixProducts::run(const Runner& runner, View left, View right) {
  const TensorMap inputs = {{"left", borrowed(left)}, {"right", borrowed(right)}};
  return Runner::Pass(runner, inputs).get("product");
}

}  // namespace quantscope::inline run
