#include "core/dumps/formats/sample_folders.h"

#include <algorithm>
#include <array>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <utility>

#include "core/base/strings.h"
#include "core/dumps/formats/reader.h"
#include "core/dumps/formats/runs.h"
#include "core/dumps/paths.h"

namespace quantscope::dumps {
namespace {

/// A tensor's key, cut around the folder that may be its sample's.
struct Place {
  std::string family;  ///< "out/sample_" for "out/sample_3"
  std::string folder;
  std::string rest;
};

/// Names such as "conv1/Relu" and "conv2/Relu" also make numbered folders with the same files.
bool names_layer(std::string_view folder) {
  constexpr auto kWords = std::to_array<std::string_view>(
      {"layer", "block", "stage", "conv", "fc", "dense", "linear", "relu", "bn", "pool", "node",
       "features", "model", "fire", "subgraph"});
  const std::string name = lower_case(folder);
  return std::ranges::any_of(kWords, [&](std::string_view word) { return name.starts_with(word); });
}

/// At the first numbered folder that is not a layer's, after `passed` of them. A file that holds
/// several tensors counts as a folder.
std::optional<Place> place_of(const std::string& key, size_t passed) {
  const std::string_view file = std::string_view(key).substr(0, key.find('#'));
  size_t end = 0;
  for (std::string_view folder : split(file == key ? parent_folder(file) : file, '/')) {
    const size_t start = std::exchange(end, end + folder.size() + 1);
    if (end > file.size()) folder = without_extension(folder);
    const size_t prefix = folder.find_last_not_of("0123456789") + 1;
    if (prefix == folder.size() || names_layer(folder) || passed-- > 0) continue;
    return Place{key.substr(0, start + prefix), std::string(folder), key.substr(end)};
  }
  return std::nullopt;
}

/// At the folder, or file of several tensors, that has `depth` folders above it.
std::optional<Place> place_at(const std::string& key, size_t depth) {
  const std::string_view file = std::string_view(key).substr(0, key.find('#'));
  const std::vector<std::string_view> parts = split(file, '/');
  if (depth + (file == key ? 1 : 0) >= parts.size()) return std::nullopt;
  const auto start = static_cast<size_t>(parts[depth].data() - key.data());
  const std::string_view folder =
      depth + 1 == parts.size() ? without_extension(parts[depth]) : parts[depth];
  return Place{key.substr(0, start), std::string(folder),
               key.substr(start + parts[depth].size() + 1)};
}

using Locator = std::function<std::optional<Place>(const std::string& key)>;

/// Sibling folders, whose names may differ only in their number.
struct Family {
  NameSet folders;
  ByName<size_t> copies;  ///< by the path within a folder
  std::set<std::pair<std::string, uint64_t>> sizes;
  size_t tensors = 0;

  /// A few files may be missing or stray.
  bool holds_samples() const {
    size_t shared = 0;
    for (const auto& [rest, count] : copies) shared += count * 2 > folders.size() ? count : 0;
    return folders.size() > 1 && shared * 4 >= tensors * 3;
  }

  /// Folders without numbers need more evidence, as "stem/Relu" and "head/Relu" are layers of one
  /// sample.
  bool holds_named_samples() const {
    constexpr size_t kTooManyForALayer = 4;
    const bool are_alike = sizes.size() == copies.size() || copies.size() >= kTooManyForALayer;
    return holds_samples() && are_alike &&
           2 * std::ranges::count_if(folders, names_layer) <= std::ssize(folders);
  }
};

ByName<Family> families_of(const std::vector<DumpTensor>& tensors, const Locator& locate) {
  ByName<Family> families;
  for (const DumpTensor& tensor : tensors) {
    if (const std::optional<Place> place = locate(tensor.key)) {
      Family& family = families[place->family];
      family.folders.insert(place->folder);
      ++family.copies[place->rest];
      family.sizes.emplace(place->rest, tensor.elements);
      ++family.tensors;
    }
  }
  return families;
}

/// False unless a family has most of the tensors, and its folders are samples.
bool divide(std::vector<DumpTensor>& tensors, const Locator& locate,
            bool (Family::*holds_samples)() const, Dump& dump) {
  for (const auto& [name, family] : families_of(tensors, locate)) {
    if (family.tensors * 2 <= tensors.size() || !(family.*holds_samples)()) continue;
    for (DumpTensor& tensor : tensors) {
      const std::optional<Place> place = locate(tensor.key);
      if (place && place->family == name) {
        tensor.key = place->rest;
        sample_named(dump, place->folder).tensors.push_back(std::move(tensor));
      } else {
        dump.skipped.push_back(outside_samples(tensor));
      }
    }
    return true;
  }
  return false;
}

/// Of "golden" beside "board", which are runs rather than samples.
void drop_reference_runs(std::vector<DumpTensor>& tensors, const Locator& locate, Dump& dump) {
  std::vector<std::string> dropped;
  std::string chosen;
  for (const auto& [above, family] : families_of(tensors, locate)) {
    // "golden_retriever" is a sample.
    const auto is_reference = [&folders = family.folders](const std::string& folder) {
      return names_reference_run(folder) && (folder.find_first_of("_- ") == std::string::npos ||
                                             std::ranges::any_of(folders, names_device_run));
    };
    const auto device = std::ranges::find_if(family.folders, [&](const std::string& folder) {
      return !is_reference(folder) && !folder.starts_with("input");
    });
    if (device == family.folders.end() || family.copies.size() == family.tensors) continue;
    for (const std::string& folder : family.folders) {
      if (!is_reference(folder)) continue;
      dropped.push_back(above + folder);
      if (chosen.empty()) chosen = above + *device;
    }
  }
  if (dropped.empty()) return;
  std::erase_if(tensors, [&](const DumpTensor& tensor) {
    const std::optional<Place> place = locate(tensor.key);
    return place && std::ranges::count(dropped, place->family + place->folder) > 0;
  });
  note_choice(dump, chosen, dropped);
}

}  // namespace

void divide_into_samples(std::vector<DumpTensor> tensors, Dump& dump) {
  // The samples may lie in other folders, which may have a number too, such as "resnet50".
  constexpr size_t kMostAbove = 3;
  for (size_t depth = 0; depth <= kMostAbove; ++depth) {
    drop_reference_runs(tensors, [=](const auto& key) { return place_at(key, depth); }, dump);
  }
  for (size_t passed = 0; passed <= kMostAbove; ++passed) {
    const auto locate = [=](const std::string& key) { return place_of(key, passed); };
    if (divide(tensors, locate, &Family::holds_samples, dump)) return;
  }
  for (size_t depth = 0; depth <= kMostAbove; ++depth) {
    const auto locate = [=](const std::string& key) { return place_at(key, depth); };
    const ByName<Family> families = families_of(tensors, locate);
    // Below the first level that has several folders, they are parts of tensors' names.
    if (families.size() > 1) break;
    if (divide(tensors, locate, &Family::holds_named_samples, dump)) return;
  }
  dump.samples.push_back({.tensors = std::move(tensors)});
}

SkippedFile outside_samples(const DumpTensor& tensor) {
  // Loose files and inputs are the user's own. Another folder may be another sample.
  const bool is_stray = container_of(tensor.path).empty() ||
                        lower_case(tensor.path).find("input") != std::string::npos ||
                        names_reference_run(container_of(tensor.path));
  return {tensor.path, "it belongs to none of the dump's samples",
          is_stray ? SkippedFile::Kind::stray : SkippedFile::Kind::lost};
}

}  // namespace quantscope::dumps
