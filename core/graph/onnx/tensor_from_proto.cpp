#include <cstring>

#include "core/base/error.h"
#include "core/base/strings.h"
#include "core/graph/onnx/proto.h"

namespace quantscope::inline graph {
namespace {

[[noreturn]] void refuse(const onnx::TensorProto& proto, const ProtoSource& source,
                         const std::string& problem) {
  throw InputError(source.path, "the tensor '" + proto.name() + "' " + problem,
                   "The file is damaged: export it again");
}

std::string external_field(const onnx::TensorProto& proto, std::string_view key) {
  for (const auto& entry : proto.external_data()) {
    if (entry.key() == key) return entry.value();
  }
  return {};
}

Tensor read_external(const onnx::TensorProto& proto, const ProtoSource& source, ElementType type,
                     const Shape& shape, uint64_t size) {
  const std::string path = external_path(proto, source);
  if (!source.files || source.files->kind(path) != PathKind::file) {
    throw InputError(source.path, "its weights are in '" + path + "', which is missing",
                     "Put that file beside the model");
  }
  const std::string offset_text = external_field(proto, "offset");
  const std::optional<int64_t> offset = offset_text.empty() ? 0 : parse_integer(offset_text);
  if (!offset || *offset < 0) refuse(proto, source, "has the offset '" + offset_text + "'");
  const std::shared_ptr<const File> file = source.files->open(path);
  if (static_cast<uint64_t>(*offset) + size > file->size()) {
    throw InputError(path,
                     "it has " + counted(file->size(), "byte") + ", too few for the tensor '" +
                         proto.name() + "' of " + std::string(file_name(source.path)),
                     "It is truncated, a Git LFS pointer or another model's: fetch it again");
  }
  Tensor tensor = Tensor::allocate(type, shape);
  file->read(*offset, tensor.writable());
  return tensor;
}

/// The low `width` bytes of each number: narrow types are stored in wider fields.
template <typename Numbers>
std::string pack(const Numbers& numbers, size_t width) {
  width = std::min(width, sizeof(numbers[0]));
  std::string bytes(numbers.size() * width, '\0');
  for (int i = 0; i < numbers.size(); ++i) std::memcpy(&bytes[i * width], &numbers[i], width);
  return bytes;
}

std::string take_bytes(onnx::TensorProto& proto, ElementType type) {
  if (proto.has_raw_data()) return std::move(*proto.mutable_raw_data());
  const size_t width = std::max(1, bits_of(type) / 8);
  if (!proto.float_data().empty()) return pack(proto.float_data(), width);
  if (!proto.double_data().empty()) return pack(proto.double_data(), width);
  if (!proto.int64_data().empty()) return pack(proto.int64_data(), width);
  if (!proto.uint64_data().empty()) return pack(proto.uint64_data(), width);
  return pack(proto.int32_data(), width);
}

}  // namespace

std::string external_path(const onnx::TensorProto& proto, const ProtoSource& source) {
  if (proto.data_location() != onnx::TensorProto::EXTERNAL) return {};
  std::string location = external_field(proto, "location");
  std::ranges::replace(location, '\\', '/');
  while (location.starts_with("./")) location.erase(0, 2);
  // A model from elsewhere must not pull other files into a report that is then shared.
  if (location.empty() || location.starts_with('/') ||
      std::ranges::count(split(location, '/'), "..") > 0) {
    throw InputError(source.path,
                     "the weights '" + proto.name() + "' are said to be in '" + location +
                         "', which is not inside the model's folder",
                     "Save the model again with its external data beside it");
  }
  return join_path(parent_folder(source.path), location);
}

Tensor from_proto(onnx::TensorProto& proto, const ProtoSource& source) {
  const ElementType type = element_type_from_onnx(proto.data_type());
  if (bits_of(type) == 0) {
    throw InputError(source.path,
                     "the tensor '" + proto.name() + "' has element type " +
                         std::to_string(proto.data_type()) + ", which is not a known number type",
                     "Export it with a type of ONNX 1.22 or earlier");
  }
  const Shape shape(proto.dims().begin(), proto.dims().end());
  const std::optional<uint64_t> size = byte_count(type, shape);
  if (!size) refuse(proto, source, "has an impossible shape");
  if (proto.data_location() == onnx::TensorProto::EXTERNAL) {
    return read_external(proto, source, type, shape, *size);
  }
  std::string bytes = take_bytes(proto, type);
  if (bytes.size() != *size) {
    refuse(proto, source,
           "holds " + counted(bytes.size(), "byte") + " where its shape " + describe(shape) +
               " needs " + std::to_string(*size));
  }
  return Tensor::from_bytes(type, shape, std::move(bytes));
}

}  // namespace quantscope::inline graph
