#include "core/dumps/formats/tidl/tidl_trace.h"

#include <algorithm>
#include <format>

#include "core/base/error.h"
#include "core/dumps/formats/stored_values.h"
#include "core/dumps/formats/tables/code_table.h"

namespace quantscope::dumps {
namespace {

using Bands = std::vector<TraceBand>;
using Form = DumpFile* TraceBand::*;

constexpr uint64_t kWindow = 1 << 16;

uint64_t elements_of(const Shape& shape) {
  return byte_count(ElementType::uint8, shape).value_or(0);
}

/// Throws InputError unless the file's size is that of its shape in one of these widths.
uint64_t width_of(const DumpFile& file, const Shape& shape, std::span<const uint64_t> widths) {
  const uint64_t size = file.open()->size();
  for (const uint64_t width : widths) {
    if (size > 0 && size % width == 0 && size / width == elements_of(shape)) return width;
  }
  throw InputError(file.path,
                   std::format("its {} bytes do not make the shape {}", size, describe(shape)),
                   "Copy it or dump it again");
}

/// In bytes, of an element; 0 unless every band has a whole file of this form.
uint64_t common_width(const Bands& bands, Form form, std::vector<uint64_t> widths,
                      std::vector<SkippedFile>& skipped) {
  const auto present = [&](const TraceBand& band) { return band.*form != nullptr; };
  const auto first = std::ranges::find_if(bands, present);
  if (first == bands.end()) return 0;
  if (!std::ranges::all_of(bands, present)) {
    skipped.push_back({((*first).*form)->path, "another core's part of this tensor is missing"});
    return 0;
  }
  for (const TraceBand& band : bands) {
    try {
      widths = {width_of(*(band.*form), band.shape, widths)};
    } catch (const InputError& error) {
      skipped.push_back({(band.*form)->path, error.cause()});
      return 0;
    }
  }
  return widths.front();
}

Tensor window_of(const DumpFile& file, ElementType type, uint64_t start, uint64_t elements) {
  const auto count = static_cast<int64_t>(std::min(kWindow, elements - start));
  return read_values(file, start * bits_of(type) / 8, type, {count});
}

/// Reads the codes and the floats only until the encoding is certain.
CodeTable table_of(const Bands& bands, uint64_t width) {
  const ElementType bits = width == 1 ? ElementType::uint8 : ElementType::uint16;
  CodeTable table(bits);
  for (const TraceBand& band : bands) {
    const uint64_t elements = elements_of(band.shape);
    for (uint64_t start = 0; start < elements && !table.is_settled(); start += kWindow) {
      table.add(window_of(*band.codes, bits, start, elements),
                window_of(*band.floats, ElementType::float32, start, elements));
    }
  }
  return table;
}

/// TIDL copies int32 tensors into the float file as they are, where they look like denormals.
bool holds_integers(const TraceBand& band) {
  constexpr int32_t kLargest = 1 << 20;
  const Tensor window = window_of(*band.floats, ElementType::int32, 0, elements_of(band.shape));
  const auto [lowest, highest] = std::ranges::minmax(window.values<int32_t>());
  return lowest > -kLargest && highest < kLargest && (lowest != 0 || highest != 0);
}

/// An `undefined` type reads as bytes.
DumpTensor joined(const Bands& bands, Form form, ElementType type, uint64_t width) {
  struct Part {
    DumpFile file;
    uint64_t bytes_per_plane;
  };
  Shape shape = bands.front().shape;
  int64_t& height = shape[shape.size() - 2];
  height = 0;
  std::vector<Part> parts;
  for (const TraceBand& band : bands) {
    const int64_t rows = band.shape[shape.size() - 2];
    parts.push_back({*(band.*form), rows * shape.back() * width});
    height += rows;
  }
  const bool is_typed = type != ElementType::undefined;
  DumpTensor tensor{.path = parts.front().file.path,
                    .type = type,
                    .elements = elements_of(shape) * (is_typed ? 1 : width),
                    .shape = shape,
                    .layout = "NCHW"};
  const int64_t planes = static_cast<int64_t>(elements_of(shape)) / height / shape.back();
  tensor.read = [parts, planes, type = is_typed ? type : ElementType::uint8,
                 sizes = is_typed ? shape : Shape{static_cast<int64_t>(tensor.elements)}] {
    if (parts.size() == 1) return read_values(parts.front().file, 0, type, sizes);
    Tensor whole = Tensor::allocate(type, sizes);
    const size_t stride = whole.bytes().size() / planes;
    std::byte* top = whole.writable().data();
    for (const auto& [file, bytes] : parts) {
      const Tensor band =
          read_values(file, 0, ElementType::uint8, {planes, static_cast<int64_t>(bytes)});
      for (int64_t plane = 0; plane < planes; ++plane) {
        std::copy_n(band.bytes().data() + plane * bytes, bytes, top + plane * stride);
      }
      top += bytes;
    }
    return whole;
  };
  return tensor;
}

}  // namespace

std::optional<DumpTensor> join_trace(const Bands& bands, std::vector<SkippedFile>& skipped) {
  const uint64_t width = common_width(bands, &TraceBand::codes, {1, 2, 4}, skipped);
  if (common_width(bands, &TraceBand::floats, {sizeof(float)}, skipped) == 0) {
    if (width == 0) return std::nullopt;
    return joined(bands, &TraceBand::codes, ElementType::undefined, width);
  }
  if (width == 1 || width == 2) {
    const CodeTable table = table_of(bands, width);
    if (const std::optional<Encoding> encoding = table.fit()) {
      DumpTensor tensor = joined(bands, &TraceBand::codes, encoding->type, width);
      tensor.encoding = encoding;
      return tensor;
    }
    if (!table.is_constant()) {
      skipped.push_back({bands.front().codes->path,
                         "no one scale turns it into its _float.bin, which was taken instead",
                         SkippedFile::Kind::stray});
    }
  }
  const ElementType type =
      holds_integers(bands.front()) ? ElementType::int32 : ElementType::float32;
  return joined(bands, &TraceBand::floats, type, sizeof(float));
}

}  // namespace quantscope::dumps
