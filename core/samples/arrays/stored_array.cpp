#include "core/samples/arrays/stored_array.h"

#include <utility>

#include "core/base/strings.h"
#include "core/io/archives/zip.h"
#include "core/samples/arrays/raw_type.h"
#include "core/samples/inputs.h"
#include "core/tensor/convert.h"

namespace quantscope::inline samples {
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

StoredArray open_raw(std::shared_ptr<const File> content, const DataFile& file,
                     const InputSpec& input) {
  const ElementType type = file.raw.type.value_or(input.type);
  const std::optional<Shape> shape = raw_shape(*content, type, input);
  if (!shape) {
    throw InputError(file.path,
                     "its " + counted(content->size(), "byte") + " do not make whole samples of " +
                         describe(input) +
                         (type == input.type ? "" : " in " + std::string(name_of(type))),
                     "Name its type, as in --data PATH:uint8, and settle dynamic sizes with "
                     "--input-shape");
  }
  return {std::move(content), {type, *shape}};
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
    default: return open_raw(opened, file, input);
  }
}

std::string array_title(const DataFile& file) {
  return file.key.empty() ? file.path : file.path + ", array '" + file.key + "'";
}

}  // namespace quantscope::inline samples
