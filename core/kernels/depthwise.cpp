#include <algorithm>

#include "core/kernels/channelwise.h"
#include "core/kernels/codes.h"
#include "core/kernels/kernels.h"

namespace quantscope::kernels {

Compute make_depthwise(const IntegerLayer& layer, const Arithmetic& arithmetic) {
  const Operand& weight = layer.operands[1];
  const Shape shape = weight.constant.value().shape();
  const auto channels = static_cast<size_t>(shape[0]);
  const size_t size = weight.constant.value().size() / channels;
  std::vector<OutputStage> stages = product_stages(layer, arithmetic, channels);
  if (stages.empty()) return nullptr;

  std::vector<Lanes> kernels((channels + kLanes - 1) / kLanes * size);
  std::vector<double> own(size);
  for (size_t channel = 0; channel < channels; ++channel) {
    center(weight.constant.value(), channel * size, 1, weight.zero_point(channel), std::span(own));
    for (size_t i = 0; i < size; ++i)
      kernels[channel / kLanes * size + i][channel % kLanes] = own[i];
  }

  return [=, stages = std::move(stages)](std::span<const Tensor> operands) {
    const Tensor& input = operands[0];
    if (input.rank() != shape.size() || input.shape()[1] != shape[0]) throw misfit(layer, operands);
    const SlidingWindow window(layer.node, std::span(shape).subspan(2),
                               std::span(input.shape()).subspan(2));
    const std::vector<SlidingWindow::Run> runs = window.runs();
    return channel_by_channel(
        layer, input, window.place_shape(),
        [&](size_t group, std::span<const Lanes> values, std::span<Lanes> places) {
          std::ranges::fill(places, Lanes{});
          slide_sum(runs, values.data(), &kernels[group * size], places.data());
        },
        [&](size_t channel, std::span<double> sums, Tensor& codes, size_t offset) {
          stages[channel].write(sums, codes, offset);
        });
  };
}

}  // namespace quantscope::kernels
