#include "core/jobs/intake/find_dumps.h"

#include <algorithm>
#include <array>
#include <map>
#include <optional>
#include <set>

#include "core/base/error.h"
#include "core/base/strings.h"
#include "core/dumps/open_dump.h"
#include "core/samples/data_file.h"
#include "core/samples/model_config.h"

namespace quantscope::jobs {
namespace {

using Paths = std::vector<std::string>;
using Dumps = std::vector<FoundDump>;

/// So many arrays beside a model may be one for each of its inputs.
constexpr size_t kMostInputs = 4;

/// A file, or a folder and all files under it. The top folder is "".
struct Entry {
  std::string path;
  Paths files;

  bool is_file() const { return files.front() == path; }
  size_t models() const { return std::ranges::count_if(files, names_model); }
};

/// In the order of their oldest files.
std::vector<Entry> entries_of(const Entry& folder) {
  std::vector<Entry> entries;
  std::map<std::string, size_t> places;
  for (const std::string& file : folder.files) {
    const std::string path = file.substr(0, file.find('/', folder.path.size() + 1));
    const auto [place, is_new] = places.try_emplace(path, entries.size());
    if (is_new) entries.push_back({path});
    entries[place->second].files.push_back(file);
  }
  return entries;
}

bool names_media(std::string_view path) {
  return names_image(path) || kind_of_file(path) == FileKind::audio;
}

/// As opposed to an archive, or another file of many tensors.
bool is_one_array(const std::string& path) {
  return kind_of_file(path) != FileKind::npz && names_data(path) && !names_media(path);
}

bool holds_inputs(const Entry& entry) {
  constexpr auto kStarts = std::to_array<std::string_view>({"input", "calib", "image", "label"});
  const std::string name = lower_case(file_stem(entry.path));
  return name == "data" ||
         std::ranges::any_of(kStarts, [&](auto start) { return name.starts_with(start); }) ||
         2 * std::ranges::count_if(entry.files, names_media) > std::ssize(entry.files);
}

bool is_called_reference(const FoundDump& dump) {
  constexpr auto kWords =
      std::to_array<std::string_view>({"gold", "ref", "expected", "cpu", "float", "fp32", "onnx"});
  const std::string name = lower_case(file_name(dump.path));
  return std::ranges::any_of(kWords,
                             [&](auto word) { return name.find(word) != std::string::npos; });
}

class DumpFinder {
 public:
  DumpFinder(const Files& files, std::span<const std::string> paths)
      : files_(files), top_{"", {paths.begin(), paths.end()}} {}

  Dumps find() const {
    Dumps dumps = dumps_in(top_);
    size_t models = top_.models();
    for (const FoundDump& dump : dumps) models -= std::ranges::count_if(dump.files, names_model);
    if (models > 1) return {};
    if (models == 0 && dumps.empty()) dumps = two_arrays();
    if (dumps.size() == 1 && (models == 0 || dumps[0].is_plain)) {
      const Dumps halves = halves_of(dumps[0]).value_or(dumps);
      if (models == 0 || std::ranges::any_of(halves, is_called_reference)) dumps = halves;
    }
    if (models == 1 && dumps.size() > 1) {
      const FoundDump newest = dumps.back();
      std::erase_if(dumps, [](const FoundDump& dump) { return dump.may_be_inputs; });
      if (dumps.empty()) dumps = {newest};
    }
    const auto reference = std::ranges::find_if(dumps, is_called_reference);
    if (reference != dumps.end()) std::rotate(dumps.begin(), reference, reference + 1);
    return dumps;
  }

 private:
  std::optional<FoundDump> open(const Entry& entry) const {
    try {
      return dump_at(files_, entry.path.empty() ? "." : entry.path, entry.files);
    } catch (const InputError&) {
      return std::nullopt;
    }
  }

  /// Some tools keep a copy of the model in their dump, in a folder of its own.
  bool may_be_whole_dump(const Entry& entry) const {
    if (entry.is_file()) {
      const FileKind kind = kind_of_file(entry.path);
      return (kind == FileKind::npz || kind == FileKind::other) &&
             dumps::is_dump(files_, entry.path);
    }
    const auto in_model_folder = [](const std::string& path) {
      return !names_model(path) || file_name(parent_folder(path)) == "model";
    };
    return entry.models() == 0 ||
           (entry.models() < top_.models() && std::ranges::all_of(entry.files, in_model_folder));
  }

  Dumps dumps_in(const Entry& folder) const {
    Dumps dumps;
    Entry loose{folder.path};
    for (const Entry& entry : entries_of(folder)) {
      std::optional<FoundDump> dump;
      if (may_be_whole_dump(entry) && !holds_inputs(entry)) dump = open(entry);
      if (dump) {
        dumps.push_back(std::move(*dump));
      } else if (!entry.is_file() && entry.models() > 0) {
        std::ranges::move(dumps_in(entry), std::back_inserter(dumps));
      } else if (entry.is_file() && !names_model(entry.path) && !names_media(entry.path) &&
                 !names_model_config(entry.path) && !names_map(entry.path)) {
        loose.files.push_back(entry.path);
      }
    }
    if (!dumps.empty() || loose.files.size() <= kMostInputs || top_.models() > 1) return dumps;
    const std::optional<FoundDump> dump = open(loose);
    return dump && !dump->may_be_inputs ? Dumps{*dump} : Dumps{};
  }

  Dumps two_arrays() const {
    if (std::ranges::count_if(top_.files, is_one_array) != 2) return {};
    Dumps dumps;
    for (const std::string& path : top_.files) {
      if (!is_one_array(path)) continue;
      if (std::optional<FoundDump> dump = open({path, {path}})) dumps.push_back(std::move(*dump));
    }
    return dumps.size() == 2 ? dumps : Dumps{};
  }

  /// The two sides may lie in one folder, as "golden" and "board".
  std::optional<Dumps> halves_of(const FoundDump& whole) const {
    const Entry folder{whole.path, whole.files};
    if (folder.path == "." || folder.is_file()) return std::nullopt;
    const Dumps parts = dumps_in(folder);
    if (parts.size() == 1 && parts[0].path != whole.path) return halves_of(parts[0]);
    if (parts.size() < 2) return std::nullopt;
    if (parts.size() > 2 && std::ranges::none_of(parts, is_called_reference)) return std::nullopt;
    return parts;
  }

  const Files& files_;
  const Entry top_;
};

}  // namespace

bool names_model(std::string_view path) { return extension(path) == ".onnx"; }
bool names_image(std::string_view path) { return kind_of_file(path) == FileKind::image; }

bool names_map(std::string_view path) {
  const std::string name = lower_case(file_name(path));
  return extension(name) == ".csv" && name.starts_with("map") && !name.starts_with("mapping");
}

FoundDump dump_at(const Files& files, const std::string& path, std::vector<std::string> members) {
  const dumps::Dump dump = dumps::open_dump(files, path);
  const std::vector<dumps::DumpTensor>& tensors = dump.samples.front().tensors;
  std::set<uint64_t> sizes;
  for (const dumps::DumpTensor& tensor : tensors) sizes.insert(tensor.elements);
  std::string description = dump.format + ", " + counted(tensors.size(), "tensor");
  if (dump.samples.size() > 1) description += " in " + counted(dump.samples.size(), "sample");
  return {dump.path, description, std::move(members),
          sizes.size() == 1 && parent_folder(tensors[0].path).empty(),
          dump.format.ends_with(" files")};
}

std::vector<FoundDump> find_dumps(const Files& files, std::span<const std::string> paths) {
  return DumpFinder(files, paths).find();
}

}  // namespace quantscope::jobs
