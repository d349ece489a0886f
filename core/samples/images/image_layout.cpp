#include "core/samples/images/image_layout.h"

#include <algorithm>
#include <span>

namespace quantscope::inline samples {

Shape ImageLayout::shape() const {
  Shape sizes = channels_last ? Shape{height, width, channels} : Shape{channels, height, width};
  if (batch) sizes.insert(sizes.begin(), *batch);
  return sizes;
}

std::optional<ImageLayout> image_layout(const InputSpec& input) {
  if (!input.shape) return ImageLayout{.batch = 1};
  const Shape& shape = *input.shape;
  if (shape.size() != 3 && shape.size() != 4) return std::nullopt;
  if (std::ranges::count(shape, 0) > 0) return std::nullopt;

  const std::optional<int64_t> batch =
      shape.size() == 4 ? std::optional(std::max<int64_t>(shape[0], 1)) : std::nullopt;
  const std::span<const int64_t> sizes = std::span(shape).last(3);
  for (const int64_t channels : {3, 1}) {
    if (sizes[0] == channels) return ImageLayout{batch, false, channels, sizes[1], sizes[2]};
    if (sizes[2] == channels) return ImageLayout{batch, true, channels, sizes[0], sizes[1]};
  }
  // Of three axes, a dynamic first one is a batch of grey images: one of them is one channel.
  if (sizes[0] == kDynamic) return ImageLayout{batch, false, batch ? 3 : 1, sizes[1], sizes[2]};
  return std::nullopt;
}

}  // namespace quantscope::inline samples
