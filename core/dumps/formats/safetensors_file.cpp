#include <nlohmann/json.hpp>

#include <algorithm>
#include <array>
#include <limits>
#include <new>

#include "core/base/error.h"
#include "core/dumps/formats/loose_file.h"
#include "core/io/byte_order.h"
#include "core/io/limits.h"
#include "core/io/views.h"

// Eight bytes for the length of the header, the header, and the tensors' bytes:
//
//   {"x": {"dtype": "F32", "shape": [2, 3], "data_offsets": [0, 24]}, "__metadata__": {}}
#include "core/io/natural_order.h"

namespace quantscope::dumps {
namespace {

using nlohmann::json;

constexpr size_t kLengthSize = 8;
/// The format's own limit.
constexpr uint64_t kLongestHeader = 100'000'000;

struct Dtype {
  std::string_view code;
  ElementType type;
};

constexpr auto kDtypes = std::to_array<Dtype>({
    {"F64", ElementType::float64},
    {"F32", ElementType::float32},
    {"F16", ElementType::float16},
    {"BF16", ElementType::bfloat16},
    {"I64", ElementType::int64},
    {"I32", ElementType::int32},
    {"I16", ElementType::int16},
    {"I8", ElementType::int8},
    {"U64", ElementType::uint64},
    {"U32", ElementType::uint32},
    {"U16", ElementType::uint16},
    {"U8", ElementType::uint8},
    {"BOOL", ElementType::boolean},
});

InputError refusal(std::string_view path, const std::string& cause) {
  return {path, cause, "Copy it or save it again"};
}

/// `data` is all that follows the header.
DumpTensor list_tensor(const DumpFile& file, ByteRange data, const json& entry) {
  const auto code = entry.at("dtype").get<std::string>();
  const auto dtype = std::ranges::find(kDtypes, code, &Dtype::code);
  if (dtype == kDtypes.end())
    throw refusal(file.path, "its type, " + code + ", cannot be compared");
  const auto shape = entry.at("shape").get<Shape>();
  const auto [begin, end] = entry.at("data_offsets").get<std::array<uint64_t, 2>>();
  if (begin > end || byte_count(dtype->type, shape) != end - begin) {
    throw refusal(file.path, "its offsets do not fit its shape, " + describe(shape));
  }
  if (end > data.size) throw refusal(file.path, "the file ends before it does");

  const ByteRange range{data.offset + begin, end - begin};
  return {.type = dtype->type,
          .elements = range.size * 8 / bits_of(dtype->type),
          .shape = shape,
          .read = [file, range, shape, type = dtype->type] {
            const std::shared_ptr<const File> opened = file.open();
            if (!range.lies_within(*opened))
              throw refusal(file.path, "it shrank while it was read");
            if (range.size > std::numeric_limits<size_t>::max()) throw std::bad_alloc();
            Tensor values = Tensor::allocate(type, shape);
            opened->read(range.offset, values.writable());
            return values;
          }};
}

}  // namespace

LooseFile read_safetensors(const DumpFile& file) {
  const std::shared_ptr<const File> opened = file.open();
  const uint64_t length = load_unsigned(read_some(*opened, 0, kLengthSize), 0, kLengthSize);
  json header;
  if (length <= kLongestHeader && ByteRange{kLengthSize, length}.lies_within(*opened)) {
    const std::string text = read_some(*opened, kLengthSize, length);
    header = json::parse(limited_json(text, file.path), nullptr, /*allow_exceptions=*/false);
  }
  if (!header.is_object()) throw refusal(file.path, "its safetensors header is damaged");
  header.erase("__metadata__");
  if (header.empty()) throw refusal(file.path, "it holds no tensors");

  const ByteRange data{kLengthSize + length, opened->size() - kLengthSize - length};
  LooseFile listed{"safetensors"};
  for (const auto& [name, entry] : header.get_ref<const json::object_t&>()) {
    const std::string path = file.path + "#" + name;
    try {
      DumpTensor& tensor = listed.tensors.emplace_back(list_tensor(file, data, entry));
      tensor.path = tensor.key = path;
      tensor.name = name;
    } catch (const InputError& error) {
      listed.skipped.push_back({path, error.cause()});
    } catch (const json::exception&) {
      listed.skipped.push_back({path, "its entry in the header is damaged"});
    }
  }
  std::ranges::sort(listed.tensors, NaturalOrder(), &DumpTensor::name);
  return listed;
}

}  // namespace quantscope::dumps
