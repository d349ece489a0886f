#include "core/dumps/formats/ascend/ascend_layout.h"

#include <algorithm>
#include <numeric>

#include "core/tensor/device_layout.h"

namespace quantscope::dumps {
namespace {

constexpr int64_t kUsualBlock = 16;

/// As `device_layout` calls it; empty for a format without blocks.
std::string blocked_name(std::string_view format, const Shape& stored) {
  if (format == "NC1HWC0_C04") format = "NC1HWC0";
  const bool blocked = format == "NC1HWC0" || format == "NDC1HWC0" || format == "FRACTAL_NZ" ||
                       format == "FRACTAL_Z";
  if (!blocked || stored.empty()) return {};
  return std::string(format) +
         (stored.back() == kUsualBlock ? "" : ":" + std::to_string(stored.back()));
}

/// The logical axis that the device takes for N, for C and so on. Empty if the format names none.
std::vector<size_t> device_order(std::string_view logical_format, size_t rank) {
  const std::string_view letters = rank == 5 ? "NCDHW" : "NCHW";
  if (rank != letters.size() || !std::ranges::is_permutation(logical_format, letters)) return {};
  std::vector<size_t> order;
  for (const char letter : letters) order.push_back(logical_format.find(letter));
  return order;
}

/// FRACTAL_Z's header has the leading axes as one.
bool describes(const DeviceLayout& layout, const Shape& stored) {
  const Shape& expected = layout.stored_shape;
  if (!layout.name.starts_with("FRACTAL_Z")) return same_but_for_ones(expected, stored);
  return stored.size() >= 3 && element_count(expected) == element_count(stored) &&
         std::equal(stored.end() - 3, stored.end(), expected.end() - 3);
}

std::optional<DeviceLayout> layout_under(const std::string& name, Shape logical,
                                         std::string_view logical_format, const Shape& stored) {
  while (logical.size() < 2) logical.insert(logical.begin(), 1);
  std::vector<size_t> order = device_order(logical_format, logical.size());
  if (order.empty() || name.starts_with("FRACTAL_NZ")) {
    order.resize(logical.size());
    std::iota(order.begin(), order.end(), 0);
  }
  Shape on_device;
  for (const size_t axis : order) on_device.push_back(logical[axis]);
  const std::optional<DeviceLayout> layout = device_layout(name, on_device);
  if (!layout || !describes(*layout, stored)) return std::nullopt;

  DeviceLayout in_logical_order = *layout;
  in_logical_order.shape = logical;
  for (size_t i = 0; i < order.size(); ++i) in_logical_order.axes[order[i]] = layout->axes[i];
  return in_logical_order;
}

}  // namespace

void restore_if_known(DumpTensor& tensor, const AscendStorage& storage) {
  const Shape stored = tensor.shape.value_or(Shape());
  const std::string name = blocked_name(storage.format, stored);
  if (name.empty()) {
    // Under a channels-last source model, NHWC is the model's own order.
    const bool moved = storage.format == "NHWC" && storage.logical_format != "NHWC";
    if (moved) tensor.layout = storage.format;
    return;
  }
  tensor.layout = name;
  if (!storage.logical_shape || storage.groups > 1 || bits_of(tensor.type) < 8) return;

  // Headers may leave the logical format out. The shapes then tell.
  for (const std::string& format : {storage.logical_format, std::string("NHWC")}) {
    const Shape& logical = *storage.logical_shape;
    const std::optional<DeviceLayout> layout = layout_under(name, logical, format, stored);
    if (!layout) continue;
    tensor.read = [read = tensor.read, layout = *layout, logical] {
      return layout.restore(read()).reshaped(logical);
    };
    tensor.shape = logical;
    tensor.elements = element_count(logical);
    tensor.restored = true;
    return;
  }
}

}  // namespace quantscope::dumps
