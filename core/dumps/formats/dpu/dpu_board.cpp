#include <algorithm>

#include "core/base/error.h"
#include "core/base/strings.h"
#include "core/dumps/formats/dpu/dpu_folder.h"
#include "core/dumps/formats/name_parts.h"
#include "core/dumps/paths.h"
#include "core/io/natural_order.h"

namespace quantscope::dumps {
namespace {

/// Removes "_out" or "_out2", and returns the number.
std::optional<uint64_t> cut_port(std::string_view& stem, std::string_view mark) {
  return cut_suffix(stem, mark) ? 0 : cut_number(stem, mark);
}

bool is_number(std::string_view word) { return number_after("", word).has_value(); }

/// Finds where "<kernel>_" ends in the names of nodes. Both parts may hold underscores.
class KernelPrefix {
 public:
  explicit KernelPrefix(const NameSet& nodes) {
    for (const std::string& node : nodes) names_.push_back(split(node, '_'));
    size_t common = 0;
    while (all_have(common) && distinct(common).size() == 1) ++common;

    // A compiler numbers the kernels of a network: "resnet50_0", "resnet50_2".
    while (words_ < common && !is_number(names_.front()[words_])) ++words_;
    if (words_ < common) {
      while (words_ < common && is_number(names_.front()[words_])) ++words_;
    } else if (numbers_kernels(common)) {
      ++words_;
    } else if (names_.size() == 1) {
      words_ = std::min<size_t>(words_, 1);
    } else if (words_ > 1 && std::ranges::any_of(distinct(words_), is_number)) {
      --words_;  // of "net_conv_1" and "net_conv_2", the number alone would be no name
    }
  }

  /// Parameters start with the kernel's name too.
  std::string_view cut_from(std::string_view name) const {
    std::string_view rest = name;
    for (size_t word = 0; word < words_; ++word) {
      const size_t end = rest.find('_');
      if (end == std::string_view::npos) return name;
      rest.remove_prefix(end + 1);
    }
    return rest;
  }

 private:
  /// Whether every name has this word, and more after it.
  bool all_have(size_t word) const {
    return std::ranges::all_of(names_, [&](const auto& name) { return word + 1 < name.size(); });
  }

  NameSet distinct(size_t word) const {
    NameSet words;
    for (const auto& name : names_) words.emplace(name[word]);
    return words;
  }

  bool numbers_kernels(size_t word) const {
    if (word == 0 || !all_have(word)) return false;
    std::set<std::vector<std::string_view>> rests;
    for (const auto& name : names_) rests.emplace(name.begin() + word + 1, name.end());
    return rests.size() == names_.size() && std::ranges::all_of(distinct(word), is_number);
  }

  std::vector<std::vector<std::string_view>> names_;
  size_t words_ = 0;
};

bool is_process_folder(const DpuFolder& folder) {
  const size_t level = number_after("thread", folder.name_above(0)) ? 1 : 0;
  return number_after("dump_", folder.name_above(level)).has_value() || level == 1;
}

/// Tells a copy of a tensor from other tensors, without reading all of it.
using Fingerprint = std::pair<uint64_t, size_t>;

Fingerprint fingerprint(const DumpFile& file) {
  constexpr size_t kLength = 1 << 16;
  try {
    const std::shared_ptr<const File> opened = file.open();
    return {opened->size(), std::hash<std::string>()(read_some(*opened, 0, kLength))};
  } catch (const InputError&) {
    return {};  // it is skipped later
  }
}

/// A node's inputs are copies of earlier nodes' outputs, which tells the order. Changes nothing
/// unless all nodes follow from one input: the result of a Concat, for one, is no node's output.
bool sort_by_data_flow(std::vector<DpuEntry>& entries) {
  struct Node {
    std::set<Fingerprint> inputs;
    std::set<Fingerprint> outputs;
  };
  ByName<Node> waiting;
  std::set<Fingerprint> known;
  for (const DpuEntry& entry : entries) {
    if (!entry.tensor.names_node) continue;
    Node& node = waiting[entry.tensor.name];
    const bool is_input = entry.tensor.role == DumpRole::operand;
    (is_input ? node.inputs : node.outputs).insert(fingerprint(*entry.codes.bin));
    known.insert(node.inputs.begin(), node.inputs.end());
  }
  for (const auto& [name, node] : waiting) {
    if (node.inputs.empty()) return false;
    for (const Fingerprint& output : node.outputs) known.erase(output);
  }
  if (known.size() != 1) return false;

  ByName<size_t> positions;
  while (!waiting.empty()) {
    const auto next = std::ranges::find_if(waiting, [&](const auto& entry) {
      return std::ranges::includes(known, entry.second.inputs);
    });
    if (next == waiting.end()) return false;
    known.merge(next->second.outputs);
    positions.emplace(next->first, positions.size());
    waiting.erase(next);
  }
  std::ranges::stable_sort(entries, {}, [&](const DpuEntry& entry) {
    return entry.tensor.names_node ? positions.at(entry.tensor.name) : positions.size();
  });
  return true;
}

}  // namespace

std::optional<DpuListing> list_dnndk_board(const DpuFolder& folder) {
  NameSet nodes;
  bool is_unmistakable = false;
  for (const auto& [stem, files] : folder.files) {
    std::string_view node = stem;
    if (files.bin == nullptr || (!cut_port(node, "_out") && !cut_port(node, "_in"))) continue;
    const std::string name(node);
    nodes.insert(name);
    is_unmistakable =
        is_unmistakable || folder.files.contains(name + "_code") ||
        (folder.files.contains(name + "_in0") && folder.files.contains(name + "_out0"));
  }
  if (nodes.empty() || !(is_unmistakable || is_process_folder(folder))) return std::nullopt;

  const KernelPrefix kernel(nodes);
  DpuListing listing{"DNNDK board dump"};
  for (const auto& [stem, files] : folder.files) {
    std::string_view node = stem;
    if (files.bin == nullptr || node.ends_with("_code")) {
      listing.skipped.push_back(
          files.bin == nullptr ? SkippedFile{files.text->path, "a board writes no text files",
                                             SkippedFile::Kind::stray}
                               : SkippedFile{files.bin->path, "it holds the DPU's instructions",
                                             SkippedFile::Kind::stray});
      continue;
    }
    DumpTensor tensor{.key = stem, .role = DumpRole::weight};
    if ((tensor.index = cut_port(node, "_out"))) {
      tensor.role = DumpRole::result;
    } else if ((tensor.index = cut_port(node, "_in"))) {
      tensor.role = DumpRole::operand;
    }
    tensor.name = without_quantizer(kernel.cut_from(node));
    tensor.names_node = tensor.index.has_value();
    if (tensor.names_node) tensor.layout = "NHWC";
    listing.entries.push_back({folder.path, std::move(tensor), files});
  }
  std::ranges::sort(listing.entries, NaturalOrder(),
                    [](const DpuEntry& entry) -> const std::string& { return entry.tensor.key; });
  listing.in_run_order = sort_by_data_flow(listing.entries);
  return listing;
}

std::optional<DpuListing> list_vart_board(const DpuFolder& folder) {
  const std::string place(folder.name_above(0));
  if (place != "input" && place != "internal" && place != "output") return std::nullopt;
  const std::string_view subgraph = parent_folder(folder.path);
  DpuListing listing{"VART board dump"};
  for (const auto& [stem, files] : folder.files) {
    const size_t dot = stem.find('.');
    const std::string engine = stem.substr(0, dot);
    if (files.bin == nullptr || dot == std::string::npos || !is_number(engine)) {
      const DumpFile* file = files.bin != nullptr ? files.bin : files.text;
      listing.skipped.push_back(
          {file->path, "its name is not of the form 0.tensor.bin",
           files.bin != nullptr ? SkippedFile::Kind::lost : SkippedFile::Kind::stray});
      continue;
    }
    const std::string name = stem.substr(dot + 1);
    listing.entries.push_back({join_path(parent_folder(subgraph), engine),
                               {.key = join_path(join_path(file_name(subgraph), place), name),
                                .name = without_quantizer(name),
                                .layout = "NHWC"},
                               files});
  }
  if (listing.entries.empty()) return std::nullopt;
  return listing;
}

}  // namespace quantscope::dumps
