#include <algorithm>
#include <array>

#include "core/base/error.h"
#include "core/base/strings.h"
#include "core/dumps/formats/dpu/dpu_folder.h"
#include "core/dumps/formats/readers.h"
#include "core/dumps/formats/stored_values.h"
#include "core/dumps/names.h"
#include "core/dumps/paths.h"
#include "core/io/natural_order.h"
#include "core/samples/remarks.h"
#include "core/side_files/quant_info.h"
#include "core/tensor/convert.h"

namespace quantscope::dumps {
namespace {

/// Where a dump holds the folders of several tools, the first of these is taken.
constexpr auto kTools = std::to_array({list_dnndk_board, list_vart_board, list_tensorflow_golden,
                                       list_pytorch_golden, list_caffe_golden});

std::vector<DpuFolder> folders_of(DumpListing& listing) {
  std::map<std::string_view, DpuFolder, NaturalOrder> by_path;
  for (DumpFile& file : listing.files) {
    const std::string type = extension(file.path);
    if (file.taken || (type != ".bin" && type != ".txt")) continue;
    const std::string stem(without_extension(file_name(file.path)));
    DpuEntry::Files& files = by_path[parent_folder(file.path)].files[stem];
    (type == ".bin" ? files.bin : files.text) = &file;
  }
  std::vector<DpuFolder> folders;
  for (auto& [path, folder] : by_path) {
    folder.path = path;
    folder.names = {listing.name};
    for (const std::string_view name : split(path, '/')) {
      if (!name.empty()) folder.names.emplace_back(name);
    }
    folders.push_back(std::move(folder));
  }
  return folders;
}

/// The listings of one format, with a note on the folders of others.
std::vector<DpuListing> take_listings(DumpListing& listing, Dump& dump) {
  struct Listed {
    std::pair<bool, size_t> rank;
    std::string folder;
    DpuListing dpu_listing;
  };
  std::vector<Listed> all;
  for (const DpuFolder& folder : folders_of(listing)) {
    for (size_t tool = 0; tool < kTools.size(); ++tool) {
      std::optional<DpuListing> dpu_listing = kTools[tool](folder);
      if (!dpu_listing) continue;
      for (const auto& [stem, files] : folder.files) {
        for (DumpFile* file : {files.bin, files.text}) {
          if (file != nullptr) file->taken = true;
        }
      }
      const bool floats_alone = std::ranges::none_of(
          dpu_listing->entries, [](const DpuEntry& entry) { return entry.codes.any(); });
      all.push_back({{floats_alone, tool}, folder.path, std::move(*dpu_listing)});
      break;
    }
  }
  if (all.empty()) return {};
  const std::string_view format =
      std::ranges::min_element(all, {}, &Listed::rank)->dpu_listing.format;
  std::vector<DpuListing> chosen;
  std::vector<std::string> others;
  for (Listed& listed : all) {
    if (listed.dpu_listing.format == format) {
      chosen.push_back(std::move(listed.dpu_listing));
    } else {
      others.push_back(listed.folder.empty() ? "the top folder" : listed.folder);
    }
  }
  if (!others.empty()) {
    dump.notes.push_back("The " + std::string(format) + " was taken; name another tool's folder " +
                         "to take that (" + first_few(others) + ").");
  }
  return chosen;
}

/// The scales of quant_info.json, by unmangled names.
class SideScales {
 public:
  /// From the first file that names any of the tensors.
  SideScales(DumpListing& listing, const DpuListing& dpu_listing, Dump& dump) {
    for (DumpFile& file : listing.side_files) {
      if (!file.taken && is_quant_info(file)) read(file, dpu_listing, dump);
    }
    for (std::vector<DumpFile>* place : {&listing.files, &listing.nearby}) {
      for (DumpFile& file : *place) {
        if (is_quant_info(file)) take(file, dump, [&] { read(file, dpu_listing, dump); });
      }
    }
  }

  std::optional<Encoding> of(const DumpTensor& tensor) const {
    const auto found = known_.find({tensor.role == DumpRole::operand, unmangled(tensor.name)});
    if (found == known_.end()) return std::nullopt;
    const size_t index = tensor.role == DumpRole::operand ? tensor.index.value_or(0) : 0;
    return index < found->second.size() ? found->second[index] : std::nullopt;
  }

 private:
  static bool is_quant_info(const DumpFile& file) {
    return file_name(file.path).find("quant_info") != std::string::npos &&
           extension(file.path) == ".json";
  }

  void read(DumpFile& file, const DpuListing& dpu_listing, Dump& dump) {
    if (!known_.empty()) return;
    const side_files::QuantInfo info = side_files::read_quant_info(*file.open(), file.path);
    for (const side_files::QuantInfo::Positions* section :
         {&info.parameters, &info.outputs, &info.inputs}) {
      for (const auto& [name, encodings] : *section) {
        known_[{section == &info.inputs, unmangled(name)}] = encodings;
      }
    }
    if (std::ranges::none_of(dpu_listing.entries,
                             [&](const DpuEntry& entry) { return of(entry.tensor).has_value(); })) {
      known_.clear();
      return;
    }
    for (const auto& [name, encodings] : info.outputs) {
      if (!encodings.empty() && encodings.front()) dump.encodings[name] = *encodings.front();
    }
    file.taken = true;
    dump.notes.push_back("Fix positions that no float copy gives come from " + file.path + ".");
  }

  /// By whether they are a node's inputs, and the name.
  std::map<std::pair<bool, std::string>, std::vector<std::optional<Encoding>>> known_;
};

/// The .bin file, which is faster, or else its text.
std::optional<DumpTensor> read_form(const DpuEntry& entry, const DpuEntry::Files& files,
                                    ElementType type, Dump& dump) {
  std::optional<DumpTensor> found;
  for (DumpFile* file : {files.bin, files.text}) {
    if (file == nullptr || found) continue;
    take(*file, dump, [&] {
      DumpTensor tensor =
          file == files.bin ? raw_tensor(*file, type) : text_tensor(*file, entry.header_lines);
      if (is_float(type) && tensor.type != type) {
        tensor.type = type;  // whose values happen to be whole
        tensor.read = [read = tensor.read, type] { return convert(read(), type); };
      }
      if (entry.tensor.shape) set_shape(tensor, *entry.tensor.shape);
      found = std::move(tensor);
    });
  }
  return found;
}

class EntryReader {
 public:
  EntryReader(SideScales side_scales, Dump& dump)
      : dump_(dump), side_scales_(std::move(side_scales)) {}

  std::optional<DumpTensor> read(const DpuEntry& entry) {
    std::optional<DumpTensor> stored = read_form(entry, entry.codes, ElementType::int8, dump_);
    DumpTensor tensor = entry.tensor;
    if (stored && stored->type == ElementType::int8) {
      tensor.encoding = from_twin(entry, *stored);
      if (!tensor.encoding) tensor.encoding = side_scales_.of(tensor);
      if (tensor.encoding && tensor.encoding->type != stored->type) tensor.encoding.reset();
    }
    if (!stored) stored = read_form(entry, entry.floats, ElementType::float32, dump_);
    if (!stored) return std::nullopt;
    tensor.path = stored->path;
    tensor.type = stored->type;
    tensor.elements = stored->elements;
    tensor.read = stored->read;
    return tensor;
  }

 private:
  /// A tensor keeps its position from one batch to the next, so one pair is enough.
  std::optional<Encoding> from_twin(const DpuEntry& entry, const DumpTensor& codes) {
    std::optional<int>& position = positions_[entry.tensor.key];
    if (!position) {
      const auto floats = read_form(entry, entry.floats, ElementType::float32, dump_);
      if (floats && floats->elements == codes.elements) {
        take(entry.floats.bin != nullptr ? *entry.floats.bin : *entry.floats.text, dump_,
             [&] { position = side_files::fix_position(codes.read(), floats->read()); });
      }
    }
    return position ? std::optional(side_files::fix_encoding(*position)) : std::nullopt;
  }

  Dump& dump_;
  SideScales side_scales_;
  ByName<std::optional<int>> positions_;
};

/// TensorFlow's weights have a folder of their own, and belong to every batch.
void share_weights(std::vector<DumpSample>& samples) {
  const auto is_weight = [](const DumpTensor& tensor) { return tensor.role == DumpRole::weight; };
  const auto weights = std::ranges::stable_partition(samples, [&](const DumpSample& sample) {
    return !std::ranges::all_of(sample.tensors, is_weight);
  });
  if (weights.size() == samples.size()) return;
  for (auto sample = samples.begin(); sample != weights.begin(); ++sample) {
    for (const DumpSample& shared : weights) {
      sample->tensors.insert(sample->tensors.end(), shared.tensors.begin(), shared.tensors.end());
    }
  }
  samples.erase(weights.begin(), weights.end());
}

}  // namespace

void read_dpu(DumpListing& listing, Dump& dump) {
  if (!dump.samples.empty()) return;
  const std::vector<DpuListing> listings = take_listings(listing, dump);
  if (listings.empty()) return;
  EntryReader reader(SideScales(listing, listings.front(), dump), dump);
  for (const DpuListing& dpu_listing : listings) {
    dump.skipped.insert(dump.skipped.end(), dpu_listing.skipped.begin(), dpu_listing.skipped.end());
    for (const DpuEntry& entry : dpu_listing.entries) {
      std::optional<DumpTensor> tensor = reader.read(entry);
      if (tensor) sample_named(dump, entry.sample).tensors.push_back(std::move(*tensor));
    }
  }
  if (dump.samples.empty()) return;
  share_weights(dump.samples);
  std::ranges::sort(dump.samples, NaturalOrder(), &DumpSample::name);
  if (dump.samples.size() == 1) dump.samples.front().name.clear();
  dump.format = listings.front().format;
  dump.in_run_order = listings.front().in_run_order;
}

}  // namespace quantscope::dumps
