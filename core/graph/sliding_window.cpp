#include "core/graph/sliding_window.h"

#include <utility>

namespace quantscope::inline graph {

int64_t SlidingWindow::Axis::at(int64_t place, int64_t element) const {
  const int64_t index = place * stride + element * dilation - pad_before;
  return index >= 0 && index < size ? index : kPadding;
}

void SlidingWindow::Axis::share_padding(int64_t total, bool more_after) {
  pad_before = more_after ? total / 2 : total - total / 2;
  pad_after = total - pad_before;
}

void SlidingWindow::Axis::count_places(const Node& node) {
  const auto auto_pad = node.get<std::string>("auto_pad", "NOTSET");
  if (auto_pad.starts_with("SAME")) {
    share_padding(std::max<int64_t>((size - 1) / stride * stride + span() - size, 0),
                  auto_pad == "SAME_UPPER");
  }
  const int64_t room = size + pad_before + pad_after - span();
  places = room < 0 ? 0 : room / stride + 1;
  // A last place may hang over the end, but not start on the padding.
  if (node.get<int64_t>("ceil_mode", 0) != 0 && room % stride != 0 &&
      places * stride < size + pad_before) {
    ++places;
  }
}

void SlidingWindow::Axis::transpose(const Node& node, int64_t output_padding, int64_t output_size) {
  const auto auto_pad = node.get<std::string>("auto_pad", "NOTSET");
  places = size;
  const int64_t unpadded = (places - 1) * stride + span() + output_padding;
  if (output_size == kDynamic && auto_pad.starts_with("SAME")) {
    output_size = std::min(places * stride, unpadded);
  }
  if (output_size != kDynamic) {
    share_padding(std::max<int64_t>(unpadded - output_size, 0), auto_pad == "SAME_UPPER");
  }
  size = std::max<int64_t>(
      output_size == kDynamic ? unpadded - pad_before - pad_after : output_size, 0);
}

SlidingWindow::SlidingWindow(const Node& node, std::span<const int64_t> kernel,
                             std::span<const int64_t> sizes) {
  const auto setting = [&](const char* name, size_t index, int64_t fallback) {
    const auto* values = node.find<std::vector<int64_t>>(name);
    return values && index < values->size() ? (*values)[index] : fallback;
  };
  const size_t rank = kernel.size();
  for (size_t i = 0; i < rank; ++i) {
    Axis axis{sizes[i],
              kernel[i],
              std::max<int64_t>(setting("strides", i, 1), 1),
              setting("dilations", i, 1),
              setting("pads", i, 0),
              setting("pads", rank + i, 0)};
    if (node.op_type == "ConvTranspose") {
      // Some exporters put the batch and the channels in front.
      const size_t given = node.get<std::vector<int64_t>>("output_shape", {}).size();
      axis.transpose(node, setting("output_padding", i, 0),
                     setting("output_shape", given - rank + i, kDynamic));
    } else {
      axis.count_places(node);
    }
    axes_.push_back(axis);
  }
}

SlidingWindow::SlidingWindow(const LinearLayer& layer, const Graph& graph, const Shape& input)
    : SlidingWindow(layer.node(graph), std::span(layer.weight(graph).shape()).subspan(2),
                    std::span(input).last(layer.weight(graph).rank() - 2)) {}

Shape SlidingWindow::place_shape() const {
  Shape shape;
  for (const Axis& axis : axes_) shape.push_back(axis.places);
  return shape;
}

Shape SlidingWindow::channel_shape() const {
  Shape shape;
  for (const Axis& axis : axes_) shape.push_back(axis.size);
  return shape;
}

std::vector<int64_t> SlidingWindow::offsets_at(size_t place) const {
  std::vector<int64_t> offsets = {0};
  auto later_places = static_cast<int64_t>(places());
  for (const Axis& axis : axes_) {
    later_places /= axis.places;
    const int64_t along = static_cast<int64_t>(place) / later_places % axis.places;
    for (const int64_t outer : std::exchange(offsets, {})) {
      for (int64_t element = 0; element < axis.kernel; ++element) {
        const int64_t index = axis.at(along, element);
        offsets.push_back(outer == kPadding || index == kPadding ? kPadding
                                                                 : outer * axis.size + index);
      }
    }
  }
  return offsets;
}

std::vector<SlidingWindow::Run> SlidingWindow::runs() const {
  std::vector<Run> runs = {{0, 0, 0, 1, 1}};
  for (const Axis& axis : axes_) {
    for (const Run& outer : std::exchange(runs, {})) {
      for (int64_t element = 0; element < axis.kernel; ++element) {
        int64_t begin = 0;
        int64_t end = axis.places;
        while (begin < end && axis.at(begin, element) == kPadding) ++begin;
        while (begin < end && axis.at(end - 1, element) == kPadding) --end;
        for (size_t i = 0; i < outer.count && begin < end; ++i) {
          runs.push_back({static_cast<size_t>(outer.element * axis.kernel + element),
                          static_cast<size_t>((outer.place + i) * axis.places + begin),
                          static_cast<size_t>((outer.first + i * outer.step) * axis.size +
                                              axis.at(begin, element)),
                          static_cast<size_t>(end - begin), static_cast<size_t>(axis.stride)});
        }
      }
    }
  }
  return runs;
}

std::vector<double> SlidingWindow::coverage() const {
  size_t kernel = 1;
  for (const Axis& axis : axes_) kernel *= static_cast<size_t>(axis.kernel);
  std::vector<double> shares(kernel);
  for (const Run& run : runs()) {
    shares[run.element] += static_cast<double>(run.count) / static_cast<double>(places());
  }
  return shares;
}

std::vector<int64_t> SlidingWindow::counts(bool with_padding) const {
  std::vector<int64_t> counts = {1};
  for (Axis axis : axes_) {
    if (with_padding) axis.size += std::exchange(axis.pad_before, 0) + axis.pad_after;
    for (const int64_t outer : std::exchange(counts, {})) {
      for (int64_t place = 0; place < axis.places; ++place) {
        int64_t along = 0;
        for (int64_t i = 0; i < axis.kernel; ++i) along += axis.at(place, i) == kPadding ? 0 : 1;
        counts.push_back(outer * along);
      }
    }
  }
  return counts;
}

}  // namespace quantscope::inline graph
