#include "core/dumps/match/reading.h"

#include "core/base/error.h"
#include "core/tensor/convert.h"

namespace quantscope::dumps {
namespace {

std::vector<ElementType> possible_types(const DumpTensor& dumped) {
  using enum ElementType;
  if (dumped.type != undefined) return {dumped.type};
  return {int8, uint8, float32, float16, int16, uint16, bfloat16, int32, int64, float64};
}

std::optional<uint64_t> elements_as(const DumpTensor& dumped, ElementType type) {
  if (!is_numeric(type)) return std::nullopt;
  if (dumped.type != ElementType::undefined) return dumped.elements;
  const uint64_t width = bits_of(type) / 8;
  if (width == 0 || dumped.elements % width != 0) return std::nullopt;
  const uint64_t elements = dumped.elements / width;
  if (dumped.shape && element_count(*dumped.shape) != elements) return std::nullopt;
  return elements;
}

std::vector<DeviceLayout> layouts_for(const Shape& shape, uint64_t elements,
                                      std::string_view name) {
  if (name.empty()) return layouts_filling(shape, elements);
  const std::optional<DeviceLayout> layout = device_layout(name, shape);
  if (!layout || element_count(layout->stored_shape) != elements) return {};
  return {*layout};
}

std::string_view kind_of(std::string_view layout) { return layout.substr(0, layout.find(':')); }

}  // namespace

bool is_padded(const DeviceLayout& layout) {
  return element_count(layout.stored_shape) > element_count(layout.shape);
}

std::vector<Reading> possible_readings(const DumpTensor& dumped, const Shape& shape,
                                       std::string_view layout_name) {
  std::vector<Reading> readings;
  const size_t needed = element_count(shape);
  for (const ElementType type : possible_types(dumped)) {
    const std::optional<uint64_t> elements = elements_as(dumped, type);
    if (!elements || needed == 0) continue;
    for (DeviceLayout& layout : layouts_for(shape, *elements, layout_name)) {
      // A file that has a shape shows its padding in it.
      if (is_padded(layout) && layout_name.empty() && dumped.shape && dumped.shape->size() > 1 &&
          dumped.shape->back() % layout.stored_shape.back() != 0) {
        continue;
      }
      readings.push_back({type, std::move(layout)});
    }
  }
  const auto penalty = [&](const Reading& reading) {
    const DeviceLayout& layout = reading.layout;
    return std::tuple(is_padded(layout),
                      dumped.shape && !same_but_for_ones(*dumped.shape, layout.stored_shape),
                      dumped.restored || kind_of(layout.name) != kind_of(dumped.layout));
  };
  std::ranges::stable_sort(readings, {}, penalty);
  return readings;
}

std::optional<Reading> reading_for(const Reading& reading, const DumpTensor& dumped,
                                   const Shape& shape) {
  const ElementType type = dumped.type == ElementType::undefined ? reading.type : dumped.type;
  std::optional<DeviceLayout> layout = device_layout(reading.layout.name, shape);
  if (!layout || elements_as(dumped, type) != element_count(layout->stored_shape)) return {};
  return Reading{type, std::move(*layout), reading.encoding};
}

Tensor as_elements(const DumpTensor& dumped, const Tensor& read, const Reading& reading) {
  const bool is_typed = dumped.type != ElementType::undefined;
  const size_t count = is_typed ? read.size() : read.bytes().size() / (bits_of(reading.type) / 8);
  if (count != element_count(reading.layout.stored_shape)) {
    throw InputError(dumped.path, "it changed while it was read", "Wait for the dump to end");
  }
  const Shape flat = {static_cast<int64_t>(count)};
  if (!is_typed) return Tensor({static_cast<int>(reading.type), flat, read.raw().data});
  return (bits_of(read.type()) < 8 ? convert(read, ElementType::int8) : read).reshaped(flat);
}

DeviceTensor read_as(const DumpTensor& dumped, const Reading& reading) {
  const Tensor stored = reading.layout.restore(as_elements(dumped, dumped.read(), reading));
  if (reading.encoding) {
    return {convert(stored, reading.encoding->type), dequantize(stored, *reading.encoding)};
  }
  return {stored, is_float(stored.type()) ? convert(stored, ElementType::float32) : stored};
}

}  // namespace quantscope::dumps
