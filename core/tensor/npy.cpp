#include "core/tensor/npy.h"

#include <algorithm>
#include <array>
#include <bit>
#include <numeric>
#include <optional>
#include <stdexcept>

#include "core/base/error.h"
#include "core/base/strings.h"
#include "core/io/byte_order.h"
#include "core/tensor/convert.h"
#include "core/tensor/layout.h"

// A .npy file is the magic string, a version, the length of the header, the header and the
// elements. The header is a Python literal:
//
//   {'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }

namespace quantscope::inline tensor {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr std::string_view kMagic = "\x93NUMPY";
constexpr size_t kLengthOffset = kMagic.size() + 2;
constexpr size_t kAlignment = 64;

struct Dtype {
  std::string_view code;
  ElementType type;
};

constexpr auto kDtypes = std::to_array<Dtype>({
    {"f2", ElementType::float16},
    {"f4", ElementType::float32},
    {"f8", ElementType::float64},
    {"i1", ElementType::int8},
    {"i2", ElementType::int16},
    {"i4", ElementType::int32},
    {"i8", ElementType::int64},
    {"u1", ElementType::uint8},
    {"u2", ElementType::uint16},
    {"u4", ElementType::uint32},
    {"u8", ElementType::uint64},
    {"b1", ElementType::boolean},
    {"c8", ElementType::complex64},
    {"c16", ElementType::complex128},
});

InputError damaged(std::string_view name, const std::string& detail) {
  return {name, "the array is damaged: " + detail, "Copy it or save it again with numpy.save"};
}

/// The header from the key's value on; empty if the key is missing.
std::string_view value_of(std::string_view header, std::string_view key) {
  const size_t colon = header.find(':', header.find(key));
  return colon == std::string_view::npos ? "" : trim(header.substr(colon + 1));
}

void parse_descr(std::string_view value, std::string_view name, NpyHeader& header) {
  if (value.starts_with('[')) {
    throw InputError(name, "holds a structured array", "Save each field as an array of its own");
  }
  if (value.empty()) throw damaged(name, "its header names no type");
  std::string_view code = value.substr(1, value.find(value.front(), 1) - 1);
  header.big_endian = code.starts_with('>');
  if (code.find_first_of("<>|=") == 0) code.remove_prefix(1);
  if (code.starts_with('O')) {
    throw InputError(name, "holds pickled Python objects, which are never loaded",
                     "Save an array of numbers; for samples of differing shape, one file each");
  }
  const auto dtype = std::ranges::find(kDtypes, code, &Dtype::code);
  if (dtype == kDtypes.end()) {
    throw InputError(name, "holds elements of NumPy's type '" + std::string(code) + "'",
                     "Save integers, booleans or floats of up to 64 bits");
  }
  header.type = dtype->type;
}

std::optional<Shape> parse_shape(std::string_view value) {
  const size_t close = value.find(')');
  if (!value.starts_with('(') || close == std::string_view::npos) return std::nullopt;
  Shape shape;
  for (std::string_view part : split(value.substr(1, close - 1), ',')) {
    if (trim(part).empty()) continue;
    if (part.ends_with('L')) part.remove_suffix(1);  // Python 2's long
    shape.push_back(parse_integer(part).value_or(-1));
  }
  return shape;
}

Tensor read_elements(const File& file, const NpyHeader& header, uint64_t skipped, Shape shape) {
  Tensor tensor = Tensor::allocate(header.type, std::move(shape));
  const std::span<std::byte> bytes = tensor.writable();
  file.read(header.data_offset + skipped, bytes);
  if (header.big_endian) {
    const size_t width = bits_of(header.type) / (is_numeric(header.type) ? 8 : /*complex*/ 16);
    for (size_t at = 0; at < bytes.size(); at += width) {
      std::ranges::reverse(bytes.subspan(at, width));
    }
  }
  return tensor;
}

ElementType widened_for_numpy(ElementType type) {
  if (type == ElementType::bfloat16) return ElementType::float32;
  if (!is_integer(type) || bits_of(type) >= 8) return type;
  return is_signed_integer(type) ? ElementType::int8 : ElementType::uint8;
}

std::string header_text(const Tensor& tensor) {
  const auto dtype = std::ranges::find(kDtypes, tensor.type(), &Dtype::type);
  if (dtype == kDtypes.end()) {
    throw std::logic_error("NumPy has no " + std::string(name_of(tensor.type())));
  }
  std::vector<std::string> sizes;
  for (const int64_t size : tensor.shape()) sizes.push_back(std::to_string(size));
  return std::string("{'descr': '") + (bits_of(tensor.type()) == 8 ? '|' : '<') +
         std::string(dtype->code) + "', 'fortran_order': False, 'shape': (" + join(sizes) +
         (sizes.size() == 1 ? ",), }" : "), }");
}

}  // namespace

NpyHeader read_npy_header(const File& file, std::string_view name) {
  const std::string start = read_some(file, 0, kLengthOffset + 4);
  if (!start.starts_with(kMagic)) {
    throw InputError(name, file.size() == 0 ? "the file is empty" : "not a NumPy array file",
                     "Save the array with numpy.save");
  }
  const uint64_t version = load_unsigned(start, kMagic.size(), 1);
  if (version < 1 || version > 3) throw damaged(name, "its format version is unknown");
  const size_t length_size = version == 1 ? 2 : 4;
  const uint64_t length = load_unsigned(start, kLengthOffset, length_size);

  NpyHeader header{.data_offset = kLengthOffset + length_size + length};
  if (header.data_offset > file.size()) throw damaged(name, "its header is cut short");
  const std::string text = read_some(file, kLengthOffset + length_size, length);
  parse_descr(value_of(text, "descr"), name, header);
  header.fortran_order = value_of(text, "fortran_order").starts_with("True");

  const std::optional<Shape> shape = parse_shape(value_of(text, "shape"));
  const std::optional<uint64_t> needed = shape ? byte_count(header.type, *shape) : std::nullopt;
  if (!shape || !needed) throw damaged(name, "its header holds no valid shape");
  header.shape = *shape;
  if (const uint64_t present = file.size() - header.data_offset; present < *needed) {
    throw damaged(name, describe(*shape) + " takes " + counted(*needed, "byte") + ", but it has " +
                            std::to_string(present));
  }
  return header;
}

Tensor read_npy_rows(const File& file, const NpyHeader& header, int64_t first, int64_t count) {
  if (header.fortran_order || first < 0 || first + count > header.shape.at(0)) {
    throw std::logic_error("cannot read these rows of " + describe(header.shape));
  }
  Shape shape = header.shape;
  shape[0] = first;
  const uint64_t skipped = byte_count(header.type, shape).value_or(0);
  shape[0] = count;
  return read_elements(file, header, skipped, std::move(shape));
}

Tensor read_npy(const File& file, std::string_view name) {
  const NpyHeader header = read_npy_header(file, name);
  if (!header.fortran_order) return read_elements(file, header, 0, header.shape);
  if (header.type == ElementType::complex128) {
    throw InputError(name, "holds complex128 in Fortran order",
                     "Save it after numpy.ascontiguousarray");
  }
  // Fortran order is row-major order with the axes reversed.
  Shape order(header.shape.size());
  std::iota(order.rbegin(), order.rend(), 0);
  return transpose(read_elements(file, header, 0, {header.shape.rbegin(), header.shape.rend()}),
                   order);
}

std::string write_npy(const Tensor& tensor) {
  const Tensor stored = convert(tensor, widened_for_numpy(tensor.type()));
  std::string header = header_text(stored);
  const size_t unpadded = kLengthOffset + 2 + header.size() + 1;
  header.append(kAlignment - unpadded % kAlignment, ' ').append("\n");

  std::string bytes(kMagic);
  append_little_endian(bytes, /*version 1.0*/ 1, 2);
  append_little_endian(bytes, header.size(), 2);
  bytes += header;
  bytes.append(stored.values<char>().begin(), stored.values<char>().end());
  return bytes;
}

}  // namespace quantscope::inline tensor
