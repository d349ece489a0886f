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
  // One channel would fit any axis of size 1, that of the batch too.
  if (before[axis] == 1 && before.size() != after.size()) return std::nullopt;
  if (fits(axis)) return axis;
  for (size_t i = after.size(); i-- > 0;) {
    if (fits(i)) return i;
  }
  return std::nullopt;
}

/// A Concat along a short axis joins unlike quantities, such as a detector's boxes and scores.
size_t short_concat_axis(const Layer& layer, const Shape& shape, size_t otherwise) {
  if (layer.op_type() != "Concat" || shape.size() > 3) return otherwise;
  const size_t axis = resolve_axis(layer.head().get<int64_t>("axis", 0), shape.size()).value_or(0);
  return axis > 0 && shape[axis] < shape[otherwise] ? axis : otherwise;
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
  std::vector<bool> is_guessed;
  const auto inherited = [&](const Layer& layer, const Shape& shape,
                             size_t input) -> std::optional<size_t> {
    const std::optional<size_t> axis = axes[input];
    if (!axis) return std::nullopt;
    if (reshapes(layer.op_type())) return follow_reshape(shapes[input], *axis, shape);
    if (shapes[input].size() != shape.size()) return std::nullopt;
    return layer.op_type() == "Transpose" ? follow_transpose(layer.head(), *axis, shape.size())
                                          : *axis;
  };
  const auto axis_of = [&](const Layer& layer, const Shape& shape) -> std::pair<size_t, bool> {
    if (!layer.is_input() && layer.head().get<int64_t>("channels_last", 0) != 0)
      return {shape.size() - 1, false};
    const ChannelOrder order = channel_order(layer.op_type());
    if (order != ChannelOrder::as_input)
      return {order == ChannelOrder::first ? 1 : shape.size() - 1, false};
    std::optional<size_t> guess;
    for (const size_t input : layer.inputs) {
      const std::optional<size_t> axis = inherited(layer, shape, input);
      if (axis && !is_guessed[input]) return {*axis, false};
      if (!guess) guess = axis;
    }
    return {short_concat_axis(layer, shape, guess.value_or(guess_from_shape(shape))), true};
  };
  for (size_t i = 0; i < layers.size(); ++i) {
    const bool has_channels = shapes[i].size() >= 2;
    const auto [axis, guessed] =
        has_channels ? axis_of(layers[i], shapes[i]) : std::pair<size_t, bool>();
    axes.push_back(has_channels ? std::optional(axis) : std::nullopt);
    is_guessed.push_back(guessed);
  }
  return axes;
}

}  // namespace quantscope::inline graph
