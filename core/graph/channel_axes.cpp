#include "core/graph/channel_axes.h"

#include "core/graph/operators.h"
#include "core/tensor/layout.h"

namespace quantscope::inline graph {
namespace {

size_t guess_from_shape(const Shape& shape) {
  constexpr int64_t kMostColours = 4;
  const bool ends_in_colours = shape.back() <= kMostColours && shape[1] > kMostColours &&
                               shape[2 % shape.size()] > kMostColours;
  return shape.size() >= 4 && !ends_in_colours ? 1 : shape.size() - 1;
}

/// The axis that has as many entries, and as many elements after it, as the channel axis had.
std::optional<size_t> follow_reshape(const Shape& before, size_t axis, const Shape& after) {
  const size_t inner = ChannelLayout::around(before, axis).inner;
  const auto fits = [&](size_t i) {
    return i < after.size() && after[i] == before[axis] &&
           ChannelLayout::around(after, i).inner == inner;
  };
  if (fits(axis)) return axis;
  for (size_t i = after.size(); i-- > 0;) {
    if (fits(i)) return i;
  }
  return std::nullopt;
}

size_t follow_transpose(const Node& node, size_t axis, size_t rank) {
  const auto* order = node.find<std::vector<int64_t>>("perm");
  if (!order) return rank - 1 - axis;
  return std::ranges::find(*order, static_cast<int64_t>(axis)) - order->begin();
}

}  // namespace

std::vector<std::optional<size_t>> find_channel_axes(std::span<const Layer> layers,
                                                     std::span<const Shape> shapes) {
  std::vector<std::optional<size_t>> axes;
  const auto axis_of = [&](const Layer& layer, const Shape& shape) -> std::optional<size_t> {
    if (shape.size() < 2) return std::nullopt;
    if (!layer.is_input() && layer.head().get<int64_t>("channels_last", 0) != 0)
      return shape.size() - 1;
    const ChannelOrder order = channel_order(layer.op_type());
    if (order != ChannelOrder::as_input) return order == ChannelOrder::first ? 1 : shape.size() - 1;
    for (const size_t input : layer.inputs) {
      const std::optional<size_t> axis = axes[input];
      if (!axis) continue;
      if (reshapes(layer.op_type())) {
        if (const auto followed = follow_reshape(shapes[input], *axis, shape)) return followed;
      } else if (shapes[input].size() == shape.size()) {
        const bool transposes = layer.op_type() == "Transpose";
        return transposes ? follow_transpose(layer.head(), *axis, shape.size()) : *axis;
      }
    }
    return guess_from_shape(shape);
  };
  for (size_t i = 0; i < layers.size(); ++i) axes.push_back(axis_of(layers[i], shapes[i]));
  return axes;
}

}  // namespace quantscope::inline graph
