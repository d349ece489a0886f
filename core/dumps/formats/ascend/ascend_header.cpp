#include "core/dumps/formats/ascend/ascend_header.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <array>
#include <format>

#include "ascend_dump.pb.h"
#include "core/base/error.h"
#include "core/dumps/formats/stored_values.h"
#include "core/io/byte_order.h"
#include "core/io/limits.h"

namespace quantscope::dumps {
namespace {

constexpr size_t kLengthBytes = 8;
constexpr uint64_t kLongestHeader = 16 << 20;
constexpr std::string_view kDumpAgain = "Copy it or dump it again";

ElementType type_numbered(int number) {
  using enum ElementType;
  constexpr auto kTypes = std::to_array({int8, float32, float16, int8, uint8, int16, uint16, int32,
                                         int64, uint32, uint64, boolean, float64});
  constexpr auto kQuantized = std::to_array({int8, int16, int32, uint8, uint16});
  constexpr int kFirstQuantized = 18;
  constexpr int kBfloat16 = 27;
  if (number >= 0 && number < std::ssize(kTypes)) return kTypes[number];
  if (number >= kFirstQuantized && number - kFirstQuantized < std::ssize(kQuantized)) {
    return kQuantized[number - kFirstQuantized];
  }
  return number == kBfloat16 ? bfloat16 : undefined;
}

std::string format_numbered(int number) {
  switch (number) {
    case 0: return "NCHW";
    case 1: return "NHWC";
    case 3: return "NC1HWC0";
    case 4: return "FRACTAL_Z";
    case 12: return "NC1HWC0_C04";
    case 14: return "CHWN";
    case 16: return "HWCN";
    case 27: return "NDHWC";
    case 29: return "FRACTAL_NZ";
    case 32: return "NDC1HWC0";
    default: return {};
  }
}

Shape shape_of(const ascend::Dims& dims) { return {dims.dim().begin(), dims.dim().end()}; }

template <typename Entry>
void fill_from_json(Entry& entry, const nlohmann::json& json) {
  const auto fill = [&](ascend::Dims& dims, const char* key) {
    for (const int64_t size : json.value(key, nlohmann::json::object()).value("dim", Shape())) {
      dims.add_dim(size);
    }
  };
  entry.set_data_type(json.value("data_type", 0));
  entry.set_format(json.value("format", 0));
  entry.set_sub_format(json.value("sub_format", 0));
  fill(*entry.mutable_shape(), "shape");
  fill(*entry.mutable_original_shape(), "original_shape");
  // msprobe's own writer leaves the size at 0.
  const uint64_t size = json.value("size", uint64_t{0});
  const std::optional<uint64_t> needed =
      byte_count(type_numbered(entry.data_type()), shape_of(entry.shape()));
  entry.set_size(size > 0 ? size : needed.value_or(0));
}

bool parse_json(std::string_view text, ascend::Header& header) {
  using nlohmann::json;
  try {
    const json root = json::parse(text);
    for (const json& entry : root.value("input", json::array())) {
      fill_from_json(*header.add_input(), entry);
    }
    for (const json& entry : root.value("output", json::array())) {
      ascend::Output& output = *header.add_output();
      fill_from_json(output, entry);
      const json origin = entry.value("original_op", json::object());
      output.mutable_original_op()->set_name(origin.value("name", ""));
      output.mutable_original_op()->set_output_index(origin.value("output_index", 0U));
      output.mutable_original_op()->set_format(origin.value("format", 0));
    }
    return true;
  } catch (const json::exception&) {
    return false;
  }
}

/// Walks along the payloads, which follow the header back to back.
class PayloadList {
 public:
  PayloadList(const DumpFile& file, uint64_t offset, uint64_t end,
              std::vector<SkippedFile>& skipped)
      : file_(file), offset_(offset), end_(end), skipped_(skipped) {}

  /// Null if it is skipped.
  template <typename Entry>
  AscendPayload* add(const Entry& entry, bool is_input, size_t index) {
    const std::string path =
        std::format("{}#{}.{}", file_.path, is_input ? "input" : "output", index);
    const uint64_t start = offset_;
    const bool is_whole = entry.size() <= end_ - start;
    offset_ = is_whole ? start + entry.size() : end_;
    if (entry.size() == 0) return nullptr;  // unused, or without elements

    const ElementType type = type_numbered(entry.data_type());
    std::optional<Shape> shape = shape_of(entry.shape());
    const std::optional<uint64_t> needed = byte_count(type, *shape);
    std::string fault;
    if (!is_whole) {
      fault = "the file ends before this tensor does";
    } else if (type == ElementType::undefined) {
      fault = std::format("Ascend's data type {} is not supported", entry.data_type());
    } else if (!needed || *needed > entry.size() || *needed == 0) {
      fault = std::format("its {} bytes do not hold its shape", entry.size());
    }
    if (!fault.empty()) {
      skipped_.push_back({path, fault});
      return nullptr;
    }
    const uint64_t width = bits_of(type) / 8;
    if (shape->empty() && entry.size() > width) shape.reset();  // no scalar: the shape is missing

    AscendPayload payload{
        .is_input = is_input,
        .index = index,
        .tensor = tensor_at(start, path, type, shape, (shape ? *needed : entry.size()) / width),
        .storage = {.format = format_numbered(entry.format()), .groups = entry.sub_format()}};
    if (entry.original_shape().dim_size() > 0) {
      payload.storage.logical_shape = shape_of(entry.original_shape());
    }
    return &payloads.emplace_back(std::move(payload));
  }

  std::vector<AscendPayload> payloads;

 private:
  DumpTensor tensor_at(uint64_t start, const std::string& path, ElementType type,
                       const std::optional<Shape>& shape, uint64_t elements) const {
    DumpTensor tensor{.path = path, .type = type, .elements = elements, .shape = shape};
    tensor.read = [file = file_, start, type,
                   sizes = shape.value_or(Shape{static_cast<int64_t>(elements)})] {
      return read_values(file, start, type, sizes);
    };
    return tensor;
  }

  const DumpFile& file_;
  uint64_t offset_;
  uint64_t end_;
  std::vector<SkippedFile>& skipped_;
};

}  // namespace

std::vector<AscendPayload> list_payloads(const DumpFile& file, std::vector<SkippedFile>& skipped) {
  const std::shared_ptr<const File> opened = file.open();
  const uint64_t size = opened->size();
  const uint64_t length = load_unsigned(read_some(*opened, 0, kLengthBytes), 0, kLengthBytes);
  if (size < kLengthBytes || length > size - kLengthBytes || length > kLongestHeader) {
    throw InputError(file.path, "it is cut short, or is no operator dump: its header does not fit",
                     kDumpAgain);
  }
  const std::string text = read_some(*opened, kLengthBytes, static_cast<size_t>(length));
  ascend::Header header;
  const bool parsed = text.starts_with('{') ? parse_json(limited_json(text, file.path), header)
                                            : header.ParseFromString(text);
  if (!parsed) throw InputError(file.path, "its header is damaged", kDumpAgain);
  if (header.input_size() + header.output_size() == 0) {
    throw InputError(file.path, "its header lists no tensors", kDumpAgain);
  }

  PayloadList list(file, kLengthBytes + length, size, skipped);
  for (int i = 0; i < header.input_size(); ++i) list.add(header.input(i), true, i);
  for (int i = 0; i < header.output_size(); ++i) {
    AscendPayload* payload = list.add(header.output(i), false, i);
    if (payload == nullptr) continue;
    const ascend::Origin& origin = header.output(i).original_op();
    payload->origin = origin.name();
    payload->origin_index = origin.output_index();
    payload->storage.logical_format = format_numbered(origin.format());
  }
  return std::move(list.payloads);
}

}  // namespace quantscope::dumps
