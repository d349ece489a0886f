#include "core/samples/stored_array.h"

#include <algorithm>
#include <utility>

#include "core/base/strings.h"
#include "core/io/zip.h"
#include "core/samples/inputs.h"
#include "core/tensor/convert.h"

namespace quantscope {
namespace {

StoredArray in_memory(const Tensor& tensor) {
  // Parts must start at whole bytes.
  const bool packed = is_integer(tensor.type()) && bits_of(tensor.type()) < 8;
  const Tensor plain = packed ? convert(tensor, ElementType::int8) : tensor;
  const std::span<const char> bytes = plain.values<char>();
  return {file_in_memory({bytes.begin(), bytes.end()}), {plain.type(), plain.shape()}};
}

StoredArray open_npy(std::shared_ptr<const File> file, std::string_view title) {
  NpyHeader header = read_npy_header(*file, title);
  if (header.fortran_order) return in_memory(read_npy(*file, title));
  return {std::move(file), std::move(header)};
}

/// Whole samples if their size is known; else one sample, whose length settles the one open size.
std::optional<Shape> raw_shape(const InputSpec& input, uint64_t elements) {
  if (!input.shape) return std::nullopt;
  Shape sample = *input.shape;
  if (sample.size() > 1 && sample[0] == kDynamic) sample[0] = 1;
  const auto open_sizes = std::ranges::count(sample, kDynamic);
  if (open_sizes > 1) return std::nullopt;
  std::optional<Shape> shape = open_sizes == 1 ? shape_holding(input, elements) : sample;
  if (!shape || element_count(*shape) == 0 || elements % element_count(*shape) != 0) {
    return std::nullopt;
  }
  shape->insert(shape->begin(), static_cast<int64_t>(elements / element_count(*shape)));
  return shape;
}

StoredArray open_raw(std::shared_ptr<const File> file, std::string_view title,
                     const InputSpec& input) {
  const uint64_t width = bits_of(input.type) / 8;
  const std::optional<Shape> shape = width > 0 && file->size() % width == 0
                                         ? raw_shape(input, file->size() / width)
                                         : std::nullopt;
  if (!shape) {
    throw InputError(
        title,
        "its " + counted(file->size(), "byte") + " do not make whole samples of " + describe(input),
        "Write it in the input's type, and settle dynamic sizes with --input-shape");
  }
  return {std::move(file), {input.type, *shape}};
}

}  // namespace

Tensor StoredArray::read_part(uint64_t index, const Shape& shape) const {
  NpyHeader in_parts = header;
  in_parts.shape = shape;
  in_parts.shape.insert(in_parts.shape.begin(), static_cast<int64_t>(index + 1));
  return read_npy_rows(*file, in_parts, static_cast<int64_t>(index), 1).reshaped(shape);
}

StoredArray open_array(const SampleContext& context, const DataFile& file, const InputSpec& input) {
  const std::shared_ptr<const File> opened = context.files.open(file.path);
  switch (file.kind()) {
    case FileKind::npy: return open_npy(opened, file.path);
    case FileKind::npz:
      return open_npy(open_zip(opened, file.path)->open(file.key + ".npy"), array_title(file));
    case FileKind::pb: return in_memory(context.read_tensor_proto(*opened, file.path));
    default: return open_raw(opened, file.path, input);
  }
}

std::string array_title(const DataFile& file) {
  return file.key.empty() ? file.path : file.path + ", array '" + file.key + "'";
}

}  // namespace quantscope
