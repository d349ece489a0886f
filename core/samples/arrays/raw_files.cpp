#include "core/samples/arrays/raw_files.h"

#include <algorithm>
#include <format>
#include <set>

#include "core/base/strings.h"
#include "core/samples/arrays/raw_layout.h"
#include "core/samples/arrays/raw_type.h"
#include "core/samples/arrays/stored_array.h"
#include "core/samples/inputs.h"

namespace quantscope::inline samples {
namespace {

/// A list has one sample to a line, and Qualcomm's tools write it as float32 whatever the input.
bool is_listed_float32(const DataFile& file, const File& content, const InputSpec& input) {
  if (file.found_in != FoundIn::list || input.type == ElementType::float32) return false;
  const std::optional<Shape> shape = raw_shape(content, ElementType::float32, input);
  return shape && shape->front() == 1 && may_hold_float32(content, input);
}

void refuse_two_types(const DataFile& file, const File& content, const InputSpec& input) {
  const std::optional<ElementType> rival = rival_type(content, input);
  if (!rival) return;
  const auto as = [&](ElementType type) {
    const auto samples = static_cast<uint64_t>(raw_shape(content, type, input).value().front());
    return std::format("{} of {}", counted(samples, "sample"), name_of(type));
  };
  throw InputError(
      file.path,
      std::format("it fits two types: input '{}' would read {}, but the values look like {}",
                  input.name, as(input.type), as(*rival)),
      std::format("Say which after the path, as in --data PATH:{} or PATH:{}, or save it as npy",
                  name_of(*rival), name_of(input.type)));
}

void settle_types(const Files& files, const InputSpec& input, std::span<DataFile* const> raws) {
  const std::vector<size_t> probed = indices_to_probe(raws.size());
  std::set<uint64_t> sizes;
  for (size_t i = 0; i < raws.size(); ++i) {
    DataFile& file = *raws[i];
    if (file.raw.type) continue;
    const std::shared_ptr<const File> content = files.open(file.path);
    if (is_listed_float32(file, *content, input)) {
      file.raw.type = ElementType::float32;
    } else if (sizes.insert(content->size()).second || std::ranges::binary_search(probed, i)) {
      refuse_two_types(file, *content, input);
    }
  }
}

void settle_layouts(const SampleContext& context, const InputSpec& input,
                    std::vector<DataFile*> raws) {
  const bool has_layout = input.shape && (input.shape->size() == 3 || input.shape->size() == 4);
  if (!has_layout) {
    for (const DataFile* file : raws) {
      if (!file->raw.channels_last.has_value()) continue;
      throw InputError(file->path, describe(input) + " is neither NCHW nor NHWC",
                       "Leave the layout out");
    }
    return;
  }
  std::erase_if(raws, [](const DataFile* file) { return file->raw.channels_last.has_value(); });
  std::vector<Tensor> samples;
  for (const size_t index : indices_to_probe(raws.size())) {
    const StoredArray array = open_array(context, *raws[index], input);
    const Shape& shape = array.header.shape;
    const size_t parts = raws.size() == 1 ? shape[0] : std::min<int64_t>(shape[0], 1);
    for (const size_t part : indices_to_probe(parts)) {
      samples.push_back(array.read_part(part, {shape.begin() + 1, shape.end()}));
    }
  }
  if (!is_numeric(input.type) || !shows_other_order(samples, input)) return;
  for (DataFile* file : raws) file->raw.channels_last = !is_channels_last(input);
}

}  // namespace

RawFormat take_raw_format(std::string_view& value) {
  RawFormat format;
  for (size_t colon = 0; (colon = value.rfind(':')) != std::string_view::npos;) {
    const std::string word = lower_case(value.substr(colon + 1));
    const ElementType type = element_type_named(word);
    if (!format.channels_last.has_value() && (word == "nhwc" || word == "nchw")) {
      format.channels_last = word == "nhwc";
    } else if (!format.type && is_numeric(type) && bits_of(type) >= 8) {
      format.type = type;
    } else {
      break;
    }
    value = value.substr(0, colon);
  }
  return format;
}

std::vector<DataFile> with_raw_formats(const SampleContext& context, const InputSpec& input,
                                       std::vector<DataFile> files) {
  std::vector<DataFile*> raws;
  for (DataFile& file : files) {
    if (file.kind() == FileKind::raw) raws.push_back(&file);
  }
  settle_types(context.files, input, raws);
  settle_layouts(context, input, std::move(raws));
  return files;
}

bool is_in_other_order(const DataFile& file, const InputSpec& input) {
  return file.raw.channels_last.has_value() && *file.raw.channels_last != is_channels_last(input);
}

}  // namespace quantscope::inline samples
