#include <algorithm>
#include <map>
#include <numeric>

#include "core/kernels/averaging.h"
#include "core/kernels/channelwise.h"
#include "core/kernels/kernels.h"

namespace quantscope::kernels {
namespace {

Tensor largest(const IntegerLayer& layer, const Arithmetic& arithmetic, const Tensor& input,
               const SlidingWindow& window) {
  const std::vector<SlidingWindow::Run> runs = window.runs();
  const OutputStage stage(layer, arithmetic, layer.operands[0].scale());
  Lanes lowest;
  lowest.fill(-layer.operands[0].reach());
  return channel_by_channel(
      layer, input, window.place_shape(),
      [&](size_t /*group*/, std::span<const Lanes> values, std::span<Lanes> places) {
        std::ranges::fill(places, lowest);
        slide_max(runs, values.data(), places.data());
      },
      [&](size_t /*channel*/, std::span<double> values, Tensor& codes, size_t offset) {
        stage.write(values, codes, offset);
      });
}

Tensor average(const IntegerLayer& layer, const Node& pool, const Arithmetic& arithmetic,
               const Tensor& input, const SlidingWindow& window) {
  const std::vector<SlidingWindow::Run> runs = window.runs();
  const std::vector<int64_t> counts = window.counts(pool.get<int64_t>("count_include_pad", 0) != 0);
  std::map<int64_t, Mean> means;
  for (const int64_t count : counts)
    means.try_emplace(count, layer, pool, arithmetic, std::max<int64_t>(count, 1));
  Lanes one;
  one.fill(1);
  const std::vector<Lanes> ones(element_count(pool.get<Shape>("kernel_shape", {})), one);
  return channel_by_channel(
      layer, input, window.place_shape(),
      [&](size_t /*group*/, std::span<const Lanes> values, std::span<Lanes> places) {
        std::ranges::fill(places, Lanes{});
        slide_sum(runs, values.data(), ones.data(), places.data());
      },
      [&](size_t /*channel*/, std::span<double> sums, Tensor& codes, size_t offset) {
        for (size_t first = 0, end = 0; first < sums.size(); first = end) {
          while (end < sums.size() && counts[end] == counts[first]) ++end;
          means.at(counts[first]).write(sums.subspan(first, end - first), codes, offset + first);
        }
      });
}

/// Whether it is a global pool of an image, as converters from TensorFlow write it.
bool averages_planes(const Node& mean) {
  Shape axes = mean.get<Shape>("axes", {});
  std::ranges::sort(axes);
  return axes == Shape{2, 3};
}

}  // namespace

Compute make_pool(const IntegerLayer& layer, const Arithmetic& arithmetic) {
  if (layer.node.is("ReduceMean") && !averages_planes(layer.node)) return nullptr;
  return [=](std::span<const Tensor> operands) {
    const Tensor& input = operands[0];
    if (input.rank() < 3 || (layer.node.is("ReduceMean") && input.rank() != 4))
      throw misfit(layer, operands);
    const Shape sizes(input.shape().begin() + 2, input.shape().end());
    Node pool = layer.node;
    pool.attributes.emplace("kernel_shape", sizes);
    const auto kernel = pool.get<Shape>("kernel_shape", {});
    if (kernel.size() != sizes.size()) throw misfit(layer, operands);
    const SlidingWindow window(pool, kernel, sizes);
    const Tensor result = pool.op_type.ends_with("MaxPool")
                              ? largest(layer, arithmetic, input, window)
                              : average(layer, pool, arithmetic, input, window);
    if (pool.get<int64_t>("keepdims", 1) != 0) return result;
    return result.reshaped({input.shape()[0], input.shape()[1]});
  };
}

}  // namespace quantscope::kernels
