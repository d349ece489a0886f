#include "core/quantize/algorithms/patches.h"

#include <cmath>
#include <numbers>
#include <numeric>

#include "core/graph/sliding_window.h"
#include "core/tensor/layout.h"

namespace quantscope::quantize {
namespace {

ChannelLayout layout_of(const LinearLayer& layer, const Tensor& input) {
  return ChannelLayout::around(input.shape(), resolve_axis(layer.channel_axis(), input.rank()));
}

}  // namespace

Patches::Patches(const LinearLayer& layer, const Graph& graph, std::span<const Tensor> inputs,
                 size_t most)
    : kernel_(layer.matrix().kernel_size()) {
  const size_t outputs = layer.matrix().outputs();
  size_t total = 0;
  for (const Tensor& input : inputs) {
    total += layout_of(layer, input).outer * SlidingWindow(layer, graph, input.shape()).places();
  }
  const double share = static_cast<double>(most) / static_cast<double>(std::max<size_t>(total, 1));
  // Steps of the golden ratio fall into no rhythm with the rows of an image.
  double phase = 0;
  for (size_t sample = 0; sample < inputs.size(); ++sample) {
    const auto [rows, channels, inner] = layout_of(layer, inputs[sample]);
    const SlidingWindow window(layer, graph, inputs[sample].shape());
    const size_t places = window.places();
    result_sizes_.push_back(rows * outputs * places);
    for (size_t at = 0; at < rows * places; ++at) {
      phase += std::numbers::phi - 1;
      phase -= std::floor(phase);
      if (phase >= share) continue;
      starts_.push_back({sample, at / places * channels * inner, inner,
                         at / places * outputs * places + at % places, places});
      std::ranges::copy(window.offsets_at(at % places), std::back_inserter(offsets_));
    }
  }
}

std::vector<float> Patches::gather(std::span<const Tensor> inputs, size_t first,
                                   size_t channels) const {
  std::vector<const float*> data;
  for (const Tensor& input : inputs) data.push_back(input.values<float>().data());
  std::vector<float> patches(count() * channels * kernel_);
  float* next = patches.data();
  for (size_t patch = 0; patch < count(); ++patch) {
    const Start& start = starts_[patch];
    const std::span<const int64_t> taps = std::span(offsets_).subspan(patch * kernel_, kernel_);
    for (size_t channel = first; channel < first + channels; ++channel) {
      const float* plane = data[start.sample] + start.offset + channel * start.channel_stride;
      for (const int64_t tap : taps) {
        *next++ = tap != SlidingWindow::kPadding && std::isfinite(plane[tap]) ? plane[tap] : 0;
      }
    }
  }
  return patches;
}

std::vector<float> Patches::gather_results(std::span<const Tensor> results, size_t first,
                                           size_t channels) const {
  std::vector<float> values;
  values.reserve(count() * channels);
  for (const Start& start : starts_) {
    const float* place = results[start.sample].values<float>().data() + start.result_offset;
    for (size_t channel = first; channel < first + channels; ++channel) {
      const float value = place[channel * start.result_stride];
      values.push_back(std::isfinite(value) ? value : 0);
    }
  }
  return values;
}

bool Patches::fit_results(std::span<const Tensor> results) const {
  return std::ranges::equal(results, result_sizes_, {}, &Tensor::size);
}

std::vector<float> mean_patch(const LinearLayer& layer, const Graph& graph, const Tensor& input) {
  const ChannelLayout layout = layout_of(layer, input);
  const SlidingWindow window(layer, graph, input.shape());
  const size_t kernel = layer.matrix().kernel_size();
  std::vector<double> sums(layout.channels * kernel);
  const std::vector<SlidingWindow::Run> runs = window.runs();
  const float* values = input.values<float>().data();
  layout.for_each_run([&](size_t channel, size_t offset) {
    for (const SlidingWindow::Run& run : runs) {
      const float* next = values + offset + run.first;
      float sum = 0;
      if (run.step == 1) {
        sum = std::reduce(next, next + run.count);
      } else {
        for (size_t i = 0; i < run.count; ++i) sum += next[i * run.step];
      }
      if (std::isfinite(sum)) sums[channel * kernel + run.element] += sum;
    }
  });
  const double places = std::max(1.0, static_cast<double>(layout.outer * window.places()));
  std::vector<float> means;
  for (const double sum : sums) means.push_back(static_cast<float>(sum / places));
  return means;
}

}  // namespace quantscope::quantize
