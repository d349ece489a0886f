// MatMul and Gemm. The second operand's columns take the part of a convolution's output channels,
// so each product comes out transposed, and is turned back once it is codes.

#include <memory>

#include "core/kernels/broadcast.h"
#include "core/kernels/codes.h"
#include "core/kernels/kernels.h"
#include "core/kernels/output_stage.h"
#include "core/kernels/weight_rows.h"
#include "core/tensor/layout.h"

namespace quantscope::kernels {
namespace {

/// An operand as a stack of matrices. `outer` counts the first's rows, or the second's columns.
struct Stack {
  Shape batch;
  size_t outer = 1;
  size_t depth = 0;
  bool depth_is_last = true;

  Stack(const Shape& shape, bool is_depth_last)
      : depth_is_last(is_depth_last || shape.size() == 1) {
    const size_t rank = shape.size();
    depth = static_cast<size_t>(shape[rank - (depth_is_last ? 1 : 2)]);
    if (rank == 1) return;
    outer = static_cast<size_t>(shape[rank - (depth_is_last ? 2 : 1)]);
    batch.assign(shape.begin(), shape.end() - 2);
  }

  size_t outer_step() const { return depth_is_last ? depth : 1; }
  size_t depth_step() const { return depth_is_last ? 1 : outer; }
};

class MatrixProduct {
 public:
  MatrixProduct(const IntegerLayer& layer, const Arithmetic& arithmetic)
      : layer_(layer), arithmetic_(arithmetic) {
    const std::optional<Tensor>& weight = layer.operands[1].constant;
    if (!weight || weight->rank() != 2) return;
    const Stack stack = second(*weight);
    if (arithmetic.rounds_matrices_once) arithmetic_.rounds_twice = false;
    stages_ = stages_for(stack.outer);
    weights_ = rows_of(*weight, stack, 0);
  }

  Tensor operator()(std::span<const Tensor> operands) const {
    if (operands[0].rank() == 0 || operands[1].rank() == 0) throw misfit(layer_, operands);
    Stack a(operands[0].shape(), layer_.node.get<int64_t>("transA", 0) == 0);
    const Stack b = second(operands[1]);
    std::optional<Broadcast> batch = Broadcast::of(a.batch, b.batch);
    const std::vector<OutputStage> fresh =
        weights_ ? std::vector<OutputStage>() : stages_for(b.outer);
    const std::vector<OutputStage>& stages = weights_ ? stages_ : fresh;
    if (!batch || a.depth != b.depth || !(is_in_float() || stages.size() == b.outer))
      throw misfit(layer_, operands);
    Shape shape = batch->shape();
    if (operands[0].rank() > 1) shape.push_back(static_cast<int64_t>(a.outer));
    if (operands[1].rank() > 1) shape.push_back(static_cast<int64_t>(b.outer));
    size_t count = element_count(batch->shape());
    // With one matrix of weights, the whole batch is one product.
    if (weights_ && a.depth_is_last && count > 0) a.outer *= std::exchange(count, 1);

    Tensor result = Tensor::allocate(layer_.result.type,
                                     {static_cast<int64_t>(count), static_cast<int64_t>(b.outer),
                                      static_cast<int64_t>(a.outer)});
    Matrix inputs{.largest = layer_.operands[0].reach()};
    inputs.resize(a.depth, a.outer);
    std::vector<double> sums;
    for (size_t index = 0; index < count && result.size() > 0; ++index) {
      const size_t first = batch->offset(0, index) * inputs.values.size();
      for (size_t k = 0; k < a.depth; ++k) {
        center(operands[0], first + k * a.depth_step(), a.outer_step(),
               layer_.operands[0].zero_point(), inputs.row(k));
      }
      (weights_ ? weights_ : rows_of(operands[1], b, batch->offset(1, index)))
          ->multiply(inputs, sums);
      for (size_t row = 0; row < b.outer; ++row) {
        const std::span<const double> own = std::span(sums).subspan(row * a.outer, a.outer);
        const size_t offset = (index * b.outer + row) * a.outer;
        is_in_float() ? decode(own, row, result.writable<float>().subspan(offset))
                      : stages[row].write(own, result, offset);
      }
    }
    return transpose(result, Shape{0, 2, 1}).reshaped(shape);
  }

 private:
  bool is_in_float() const { return layer_.result.type == ElementType::float32; }

  std::vector<OutputStage> stages_for(size_t channels) const {
    return is_in_float() ? std::vector<OutputStage>()
                         : product_stages(layer_, arithmetic_, channels);
  }

  void decode(std::span<const double> sums, size_t channel, std::span<float> numbers) const {
    const double step = layer_.operands[0].scale() * layer_.operands[1].scale(channel);
    const size_t entry = layer_.bias.size() > 1 ? channel : 0;
    const double bias = layer_.bias.empty() ? 0 : layer_.bias.at(entry) * layer_.bias_scales[entry];
    for (size_t i = 0; i < sums.size(); ++i) numbers[i] = static_cast<float>(sums[i] * step + bias);
  }

  Stack second(const Tensor& codes) const {
    return {codes.shape(), layer_.node.get<int64_t>("transB", 0) != 0};
  }

  std::shared_ptr<const WeightRows> rows_of(const Tensor& codes, const Stack& stack,
                                            size_t index) const {
    return std::make_shared<WeightRows>(
        layer_, arithmetic_, codes,
        WeightRows::Layout{0, stack.outer, stack.depth, index * stack.outer * stack.depth,
                           stack.outer_step(), stack.depth_step()});
  }

  IntegerLayer layer_;
  Arithmetic arithmetic_;
  // For a constant matrix, these are made once.
  std::vector<OutputStage> stages_;
  std::shared_ptr<const WeightRows> weights_;
};

}  // namespace

Compute make_matrix_product(const IntegerLayer& layer, const Arithmetic& arithmetic) {
  const Operand& weight = layer.operands[1];
  if (layer.node.get("alpha", 1.0F) != 1 || layer.node.get("beta", 1.0F) != 1) return nullptr;
  const bool is_transposed = layer.node.get<int64_t>("transB", 0) != 0;
  if (weight.constant && !is_scaled_along(weight, is_transposed ? 0 : weight.constant->rank() - 1))
    return nullptr;
  return MatrixProduct(layer, arithmetic);
}

}  // namespace quantscope::kernels
