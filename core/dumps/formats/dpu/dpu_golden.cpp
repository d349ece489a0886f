#include <algorithm>
#include <array>

#include "core/base/error.h"
#include "core/base/strings.h"
#include "core/dumps/formats/dpu/dpu_folder.h"
#include "core/dumps/formats/name_parts.h"
#include "core/dumps/names.h"
#include "core/dumps/paths.h"
#include "core/io/natural_order.h"
#include "core/io/text.h"

namespace quantscope::dumps {
namespace {

bool ends_with_any(std::string_view text, std::initializer_list<std::string_view> suffixes) {
  return std::ranges::any_of(suffixes, [&](auto suffix) { return text.ends_with(suffix); });
}

/// The start of a text file; empty if it cannot be read, for which it is skipped later.
std::string start_of(const DumpFile* file) {
  constexpr size_t kLength = 256;
  try {
    return file == nullptr ? "" : read_text_start(*file->open(), kLength);
  } catch (const InputError&) {
    return {};
  }
}

std::optional<Shape> parse_shape(std::string_view text, char separator) {
  Shape shape;
  for (const std::string_view part : split(text, separator)) {
    if (trim(part).empty()) continue;
    const std::optional<int64_t> size = parse_integer(part);
    if (!size) return std::nullopt;
    shape.push_back(*size);
  }
  return shape;
}

/// Entries by their keys, as their files turn up.
class Entries {
 public:
  explicit Entries(const DpuFolder& folder) : sample_(folder.path) {}

  DpuEntry& of(std::string_view key, std::string_view name, bool is_weight) {
    DpuEntry& entry = by_key_[std::string(key)];
    entry.sample = sample_;
    entry.tensor = {.key = std::string(key), .name = std::string(name), .role = DumpRole::weight};
    if (is_weight) return entry;
    entry.tensor.role = DumpRole::result;
    entry.tensor.names_node = true;
    entry.tensor.index = 0;
    entry.tensor.layout = "NHWC";
    return entry;
  }

  DpuListing listing(std::string_view format) {
    DpuListing result{format};
    for (auto& [key, entry] : by_key_) result.entries.push_back(std::move(entry));
    return result;
  }

 private:
  std::string sample_;
  std::map<std::string, DpuEntry, NaturalOrder> by_key_;
};

// TensorFlow

bool is_quantizer(std::string_view stem) {
  if (!cut_suffix(stem, "_int8")) cut_suffix(stem, "_float");
  return ends_with_any(stem, {"_aquant", "_wquant"});
}

/// Releases differ in which of the two forms has no suffix.
bool plain_name_means_float(const DpuFolder& folder, const std::string& stem, bool marks_codes) {
  if (folder.files.contains(stem + "_float")) return false;
  if (folder.files.contains(stem + "_int8")) return true;
  const DumpFile* text = folder.files.at(stem).text;
  if (text != nullptr) return start_of(text).find_first_of(".en") != std::string::npos;
  return marks_codes && !is_quantizer(stem);
}

// PyTorch

struct ShapeLine {
  Shape shape;
  size_t position = 0;
};

/// "[1, 150, 32]: name", by the unmangled name.
ByName<ShapeLine> read_shapes(const DumpFile& file) {
  ByName<ShapeLine> shapes;
  const std::string text = read_text(*file.open(), file.path);
  for (const std::string_view untrimmed : split(text, '\n')) {
    const std::string_view line = trim(untrimmed);
    if (line.empty()) continue;
    const size_t end = line.find_first_of("])");
    const std::optional<Shape> shape = parse_shape(line.substr(1, end - 1), ',');
    if (end == std::string_view::npos || !shape || !(line[0] == '[' || line[0] == '(')) {
      throw InputError(file.path, "a line is not of the form [1, 8, 8, 3]: name",
                       "Copy it or dump it again");
    }
    shapes.try_emplace(unmangled(line.substr(end)), ShapeLine{*shape, shapes.size()});
  }
  return shapes;
}

/// "Model__input_0"
std::optional<uint64_t> input_number(std::string_view node) {
  const std::optional<uint64_t> number = cut_number(node, "__input_");
  return node.find("__") == std::string_view::npos ? number : std::nullopt;
}

void add_pytorch_file(std::string_view stem, const DpuEntry::Files& files,
                      const ByName<ShapeLine>& shapes, Entries& entries) {
  std::string_view node = stem;
  if (const std::optional<uint64_t> operand = cut_number(node, "_pre_fix_i")) {
    DpuEntry& entry = entries.of(stem, node, false);
    entry.tensor.role = DumpRole::operand;
    entry.tensor.index = operand;
    entry.codes = files;
    return;
  }
  const bool holds_codes = cut_suffix(node, "_fix");
  const auto line = shapes.find(unmangled(node));
  const bool is_weight = line == shapes.end() &&
                         ends_with_any(node, {"_weight", "_bias", "_running_mean", "_running_var"});
  DpuEntry& entry = entries.of(node, node, is_weight);
  (holds_codes ? entry.codes : entry.floats) = files;
  if (line != shapes.end()) entry.tensor.shape = line->second.shape;
  // Such a node goes back to PyTorch's order.
  if (node.find("_sink_transpose_") != std::string_view::npos) entry.tensor.layout.clear();
  if (const std::optional<uint64_t> input = input_number(node)) {
    entry.tensor.role = DumpRole::graph_input;
    entry.tensor.names_node = false;
    entry.tensor.index = input;
  }
}

// Caffe

/// From the line "shape: 1 3 224 224".
std::optional<Shape> shape_in_header(const DumpFile* text) {
  const std::string start = start_of(text);
  std::string_view line = trim(start);
  line = line.substr(0, line.find('\n'));
  return cut_prefix(line, "shape:") ? parse_shape(line, ' ') : std::nullopt;
}

}  // namespace

std::string without_quantizer(std::string_view name) {
  constexpr auto kSuffixes =
      std::to_array<std::string_view>({"_aquant", "_wquant", "_int8", "_fix", "_fix_"});
  while (std::ranges::any_of(kSuffixes, [&](auto suffix) { return cut_suffix(name, suffix); })) {
  }
  return std::string(name);
}

std::optional<DpuListing> list_tensorflow_golden(const DpuFolder& folder) {
  const bool holds_weights = folder.name_above(0) == "dump_results_weights";
  const auto any_stem = [&](auto test) {
    return std::ranges::any_of(folder.files, [&](const auto& entry) { return test(entry.first); });
  };
  if (!holds_weights && !number_after("dump_results_", folder.name_above(0)) &&
      !any_stem(is_quantizer)) {
    return std::nullopt;
  }
  const bool marks_codes = any_stem([](std::string_view stem) { return stem.ends_with("_int8"); });
  Entries entries(folder);
  for (const auto& [stem, files] : folder.files) {
    std::string_view node = stem;
    const bool holds_floats =
        !cut_suffix(node, "_int8") &&
        (cut_suffix(node, "_float") || plain_name_means_float(folder, stem, marks_codes));
    DpuEntry& entry =
        entries.of(node, without_quantizer(node), holds_weights || node.ends_with("_wquant"));
    (holds_floats ? entry.floats : entry.codes) = files;
  }
  return entries.listing("Vitis AI TensorFlow golden dump");
}

std::optional<DpuListing> list_pytorch_golden(const DpuFolder& folder) {
  const auto shape_file = folder.files.find("shape");
  const bool has_shapes = shape_file != folder.files.end() && shape_file->second.text != nullptr;
  const auto in_folder = [&](std::string_view name) {
    return std::ranges::count(folder.names, name) > 0;
  };
  const bool has_codes = std::ranges::any_of(folder.files, [&](const auto& entry) {
    std::string_view node = entry.first;
    return cut_suffix(node, "_fix") &&
           (has_shapes || node.find("__") != std::string_view::npos || folder.files.contains(node));
  });

  ByName<ShapeLine> shapes;
  std::vector<SkippedFile> skipped;
  try {
    if (has_shapes) shapes = read_shapes(*shape_file->second.text);
  } catch (const InputError& error) {
    skipped.push_back({shape_file->second.text->path, error.cause()});
  }
  const bool is_listed = std::ranges::any_of(
      folder.files, [&](const auto& entry) { return shapes.contains(unmangled(entry.first)); });
  if (!has_codes && !is_listed && !in_folder("deploy_check_data_int") &&
      !in_folder("deploy_check_data_float")) {
    return std::nullopt;
  }

  Entries entries(folder);
  for (const auto& [stem, files] : folder.files) {
    if (stem != "shape") add_pytorch_file(stem, files, shapes, entries);
  }
  DpuListing listing =
      entries.listing(has_codes ? "Vitis AI PyTorch golden dump" : "Vitis AI PyTorch float dump");
  listing.skipped = std::move(skipped);
  listing.in_run_order = !shapes.empty();
  std::ranges::stable_sort(listing.entries, {}, [&](const DpuEntry& entry) {
    const auto line = shapes.find(unmangled(entry.tensor.name));
    return std::pair(line == shapes.end() ? shapes.size() : line->second.position,
                     entry.tensor.role != DumpRole::operand);
  });
  return listing;
}

std::optional<DpuListing> list_caffe_golden(const DpuFolder& folder) {
  const bool has_headers = std::ranges::any_of(folder.files, [](const auto& entry) {
    return shape_in_header(entry.second.text).has_value();
  });
  if (!has_headers && folder.name_above(0) != "dump_gpu") return std::nullopt;
  Entries entries(folder);
  for (const auto& [layer, files] : folder.files) {
    DpuEntry& entry =
        entries.of(layer, layer, ends_with_any(layer, {"_weight", "_weights", "_bias"}));
    const std::optional<Shape> shape = shape_in_header(files.text);
    entry.codes = {files.bin, shape ? nullptr : files.text};
    // The floats are in another order than the codes, so they cannot be used to find the scale.
    if (!shape || files.bin != nullptr) continue;
    entry.floats = files;
    entry.header_lines = 1;
    entry.tensor.shape = shape;
    entry.tensor.layout = "NCHW";
  }
  return entries.listing("DNNDK Caffe golden dump");
}

}  // namespace quantscope::dumps
