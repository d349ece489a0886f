#include "core/dumps/formats/stored_values.h"

#include <limits>
#include <new>

#include "core/base/error.h"
#include "core/base/strings.h"

namespace quantscope::dumps {

Tensor read_values(const DumpFile& file, uint64_t offset, ElementType type, Shape shape) {
  const std::shared_ptr<const File> opened = file.open();
  const std::optional<uint64_t> bytes = byte_count(type, shape);
  if (!bytes || offset > opened->size() || *bytes > opened->size() - offset) {
    throw InputError(file.path, "it changed while it was read",
                     "Let the dump finish, and run again");
  }
  if (*bytes > std::numeric_limits<size_t>::max()) throw std::bad_alloc();
  Tensor values = Tensor::allocate(type, std::move(shape));
  opened->read(offset, values.writable());
  return values;
}

void set_shape(DumpTensor& tensor, const Shape& shape) {
  if (byte_count(ElementType::uint8, shape) != tensor.elements) {
    throw InputError(
        tensor.path,
        "its " + counted(tensor.elements, "value") + " do not make the shape " + describe(shape),
        "Copy it or dump it again");
  }
  tensor.shape = shape;
  tensor.read = [read = tensor.read, shape] { return read().reshaped(shape); };
}

}  // namespace quantscope::dumps
