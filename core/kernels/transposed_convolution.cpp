// An output channel's kernel, times each input position, is spread over that position's window.

#include <algorithm>

#include "core/graph/sliding_window.h"
#include "core/kernels/codes.h"
#include "core/kernels/kernels.h"
#include "core/kernels/output_stage.h"
#include "core/kernels/weight_rows.h"

namespace quantscope::kernels {
namespace {

class TransposedConvolution {
 public:
  TransposedConvolution(const IntegerLayer& layer, size_t groups, std::vector<OutputStage> stages)
      : layer_(layer),
        shape_(layer.operands[1].constant.value().shape()),
        groups_(groups),
        stages_(std::move(stages)) {
    // The weight is [inputs, outputs in a group, kernel].
    const Operand& weight = layer.operands[1];
    const size_t inputs = static_cast<size_t>(shape_[0]) / groups;
    const auto outputs = static_cast<size_t>(shape_[1]);
    const size_t size = element_count(std::span(shape_).subspan(2));
    for (size_t channel = 0; channel < stages_.size(); ++channel) {
      Matrix& kernel = kernels_.emplace_back(Matrix{.largest = weight.reach()});
      kernel.resize(size, inputs);
      const size_t first = (channel / outputs * inputs * outputs + channel % outputs) * size;
      for (size_t element = 0; element < size; ++element) {
        center(weight.constant.value(), first + element, outputs * size, weight.zero_point(channel),
               kernel.row(element));
      }
    }
  }

  Tensor operator()(std::span<const Tensor> operands) const {
    const Tensor& input = operands[0];
    if (input.rank() != shape_.size() || input.shape()[1] != shape_[0])
      throw misfit(layer_, operands);
    const SlidingWindow window(layer_.node, std::span(shape_).subspan(2),
                               std::span(input.shape()).subspan(2));
    Tensor result =
        Tensor::allocate(layer_.result.type,
                         with_channels(input.shape()[0], stages_.size(), window.channel_shape()));
    const std::vector<SlidingWindow::Run> runs = window.runs();
    const auto outputs = static_cast<size_t>(shape_[1]);
    Matrix values{.largest = layer_.operands[0].reach()};
    values.resize(kernels_[0].columns, window.places());
    std::vector<double> products;
    std::vector<double> sums(element_count(window.channel_shape()));
    for (size_t block = 0; block < input.shape()[0] * groups_; ++block) {
      center(input, block * values.values.size(), 1, layer_.operands[0].zero_point(),
             std::span(values.values));
      for (size_t channel = block * outputs; channel < (block + 1) * outputs; ++channel) {
        multiply_exactly(kernels_[channel % kernels_.size()], values, products);
        std::ranges::fill(sums, 0);
        for (const auto& [element, place, first, count, step] : runs) {
          const double* from = &products[element * values.columns + place];
          for (size_t i = 0; i < count; ++i) sums[first + i * step] += from[i];
        }
        stages_[channel % stages_.size()].write(sums, result, channel * sums.size());
      }
    }
    return result;
  }

 private:
  IntegerLayer layer_;
  Shape shape_;  ///< of the weight
  size_t groups_;
  std::vector<OutputStage> stages_;
  std::vector<Matrix> kernels_;  ///< of each output channel: a row for each element
};

}  // namespace

Compute make_transposed_convolution(const IntegerLayer& layer, const Arithmetic& arithmetic) {
  const Operand& weight = layer.operands[1];
  const auto groups = layer.node.get<int64_t>("group", 1);
  if (!weight.constant || weight.constant->rank() < 3 || weight.constant->size() == 0 ||
      !is_scaled_along(weight, 1) || groups < 1 || weight.constant->shape()[0] % groups != 0) {
    return nullptr;
  }
  std::vector<OutputStage> stages =
      product_stages(layer, arithmetic, static_cast<size_t>(weight.constant->shape()[1] * groups));
  if (stages.empty()) return nullptr;
  return TransposedConvolution(layer, static_cast<size_t>(groups), std::move(stages));
}

}  // namespace quantscope::kernels
