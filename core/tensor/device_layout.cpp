#include "core/tensor/device_layout.h"

#include <cstring>
#include <numeric>

#include "core/base/strings.h"

namespace quantscope::inline tensor {
namespace {

constexpr int64_t kUsualBlock = 16;
constexpr int64_t kLargestBlock = 4096;

/// One axis of the stored array: an axis of the model's, or the blocks of one, or one such block.
struct Part {
  size_t axis;
  int64_t block = 1;
  bool within_block = false;
};
using Parts = std::vector<Part>;

Parts whole_axes(size_t from, size_t to) {
  Parts parts;
  for (size_t axis = from; axis < to; ++axis) parts.push_back({axis});
  return parts;
}

Parts joined(std::initializer_list<Parts> lists) {
  Parts parts;
  for (const Parts& list : lists) parts.insert(parts.end(), list.begin(), list.end());
  return parts;
}

std::optional<Parts> parts_of(std::string_view kind, std::optional<int64_t> given, size_t rank) {
  const int64_t block = given.value_or(kind == "NHWC" ? 1 : kUsualBlock);
  const auto blocks = [](size_t axis, int64_t size) { return Part{axis, size}; };
  const auto within = [](size_t axis, int64_t size) { return Part{axis, size, true}; };
  if ((kind == "ND" || kind == "NCHW") && !given) return whole_axes(0, rank);
  if (rank < 2) return std::nullopt;
  const size_t last = rank - 1;
  if (kind == "channels-first" && !given) return joined({{{0}, {last}}, whole_axes(1, last)});
  if (kind == "NHWC") {
    if (block == 1) return joined({{{0}}, whole_axes(2, rank), {{1}}});
    return joined({{{0}}, whole_axes(2, rank), {blocks(1, block), within(1, block)}});
  }
  if (kind == "NC1HWC0") {
    return joined({{{0}, blocks(1, block)}, whole_axes(2, rank), {within(1, block)}});
  }
  if (kind == "NDC1HWC0" && rank == 5) {
    return Parts{{0}, {2}, blocks(1, block), {3}, {4}, within(1, block)};
  }
  if (kind == "FRACTAL_NZ") {
    return joined({whole_axes(0, last - 1),
                   {blocks(last, block), blocks(last - 1, kUsualBlock),
                    within(last - 1, kUsualBlock), within(last, block)}});
  }
  if (kind == "FRACTAL_Z") {
    return joined({{blocks(1, block)},
                   whole_axes(2, rank),
                   {blocks(0, kUsualBlock), within(0, kUsualBlock), within(1, block)}});
  }
  return std::nullopt;
}

int64_t offset_along(const DeviceLayout::Axis& axis, int64_t index) {
  return index / axis.block * axis.outer + index % axis.block * axis.inner;
}

/// Calls `copy(index, offset)` for every element, in the model's order.
template <typename Copy>
void for_each_element(const DeviceLayout& layout, Copy copy) {
  const size_t count = element_count(layout.shape);
  if (count == 0) return;
  std::vector<size_t> row = {0};
  for (int64_t i = 1; !layout.shape.empty() && i < layout.shape.back(); ++i) {
    row.push_back(static_cast<size_t>(offset_along(layout.axes.back(), i)));
  }
  for (size_t start = 0; start < count; start += row.size()) {
    const size_t base = layout.offset_of(start);
    for (size_t i = 0; i < row.size(); ++i) copy(start + i, base + row[i]);
  }
}

template <size_t Width>
void copy_by_layout(const DeviceLayout& layout, const std::byte* from, std::byte* to,
                    bool restore) {
  for_each_element(layout, [=](size_t index, size_t offset) {
    std::memcpy(to + (restore ? index : offset) * Width, from + (restore ? offset : index) * Width,
                Width);
  });
}

Tensor rearranged(const DeviceLayout& layout, const Tensor& source, Tensor result, bool restore) {
  const std::byte* from = source.bytes().data();
  std::byte* to = result.writable().data();
  switch (bits_of(source.type())) {
    case 8: copy_by_layout<1>(layout, from, to, restore); break;
    case 16: copy_by_layout<2>(layout, from, to, restore); break;
    case 32: copy_by_layout<4>(layout, from, to, restore); break;
    case 64: copy_by_layout<8>(layout, from, to, restore); break;
    default: throw std::invalid_argument("no layout for " + std::string(name_of(source.type())));
  }
  return result;
}

/// Whether both put every element in the same place.
bool equivalent(const DeviceLayout& a, const DeviceLayout& b) {
  for (size_t axis = 0; axis < a.shape.size(); ++axis) {
    for (const int64_t index : {int64_t{1}, a.axes[axis].block, b.axes[axis].block}) {
      if (index >= a.shape[axis]) continue;
      if (offset_along(a.axes[axis], index) != offset_along(b.axes[axis], index)) return false;
    }
  }
  return true;
}

}  // namespace

size_t DeviceLayout::offset_of(size_t index) const {
  int64_t offset = 0;
  for (size_t axis = shape.size(); axis-- > 0;) {
    const auto size = static_cast<size_t>(shape[axis]);
    offset += offset_along(axes[axis], static_cast<int64_t>(index % size));
    index /= size;
  }
  return static_cast<size_t>(offset);
}

Tensor DeviceLayout::restore(const Tensor& stored) const {
  if (stored.size() == element_count(shape) &&
      equivalent(*this, device_layout("ND", shape).value())) {
    return stored.reshaped(shape);
  }
  return rearranged(*this, stored, Tensor::allocate(stored.type(), shape), true);
}

Tensor DeviceLayout::store(const Tensor& tensor) const {
  return rearranged(*this, tensor, Tensor::zeros(tensor.type(), stored_shape), false);
}

std::optional<DeviceLayout> device_layout(std::string_view name, const Shape& shape) {
  const size_t colon = name.find(':');
  std::optional<int64_t> block;
  if (colon != std::string_view::npos) {
    block = parse_integer(name.substr(colon + 1));
    if (!block || *block < 1 || *block > kLargestBlock) return std::nullopt;
  }
  const std::optional<Parts> parts = parts_of(name.substr(0, colon), block, shape.size());
  if (!parts || !byte_count(ElementType::int64, shape)) return std::nullopt;

  DeviceLayout layout{.name = std::string(name), .shape = shape};
  for (const auto& [axis, size, within_block] : *parts) {
    layout.stored_shape.push_back(within_block ? size : (shape[axis] + size - 1) / size);
  }
  if (!byte_count(ElementType::int64, layout.stored_shape)) return std::nullopt;
  layout.axes.resize(shape.size());
  int64_t stride = 1;
  for (size_t i = parts->size(); i-- > 0;) {
    const Part& part = (*parts)[i];
    DeviceLayout::Axis& axis = layout.axes[part.axis];
    axis.block = part.block;
    (part.within_block ? axis.inner : axis.outer) = stride;
    stride *= layout.stored_shape[i];
  }
  return layout;
}

std::vector<DeviceLayout> layouts_filling(const Shape& shape, uint64_t elements) {
  std::vector<DeviceLayout> layouts;
  // Padding to the largest block multiplies a tensor by no more than this.
  constexpr uint64_t kMostPadding = 16 * 32;
  const uint64_t needed = element_count(shape);
  if (elements < needed || elements > needed * kMostPadding) return layouts;
  for (const char* name : {"ND", "NHWC", "channels-first", "NHWC:2", "NHWC:4", "NHWC:8", "NHWC:16",
                           "NHWC:32", "NHWC:64", "NC1HWC0", "NC1HWC0:32", "NC1HWC0:8", "NC1HWC0:4",
                           "NDC1HWC0", "NDC1HWC0:32", "FRACTAL_NZ", "FRACTAL_NZ:32"}) {
    std::optional<DeviceLayout> layout = device_layout(name, shape);
    if (!layout || element_count(layout->stored_shape) != elements) continue;
    const auto same = [&](const DeviceLayout& known) { return equivalent(known, *layout); };
    if (std::ranges::none_of(layouts, same)) layouts.push_back(std::move(*layout));
  }
  return layouts;
}

}  // namespace quantscope::inline tensor
