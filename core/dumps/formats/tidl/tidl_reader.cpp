#include <algorithm>
#include <format>
#include <map>
#include <set>

#include "core/base/error.h"
#include "core/dumps/formats/readers.h"
#include "core/dumps/formats/tidl/tidl_names.h"
#include "core/dumps/formats/tidl/tidl_trace.h"

namespace quantscope::dumps {
namespace {

using Subgraph = std::optional<uint64_t>;

/// In the order in which tensors are computed.
struct TraceKey {
  Subgraph subgraph;
  uint64_t id = 0;
  std::string prefix;
  Shape shape;  ///< with a height of 0 if cores share the tensor

  auto operator<=>(const TraceKey&) const = default;
};

using BandsByCore = std::map<uint64_t, TraceBand>;
using Traces = std::map<TraceKey, BandsByCore>;

struct Folder {
  std::string path;
  Traces traces;
};

std::vector<Folder> take_traces(DumpListing& listing, Dump& dump) {
  std::vector<Folder> folders;
  for (DumpFile& file : listing.files) {
    const std::optional<TraceName> name = parse_trace_name(file_name(file.path));
    if (file.taken || !name) continue;
    file.taken = true;
    if (name->content == TraceName::Content::padded) {
      dump.skipped.push_back(
          {file.path, "it holds a buffer with its borders", SkippedFile::Kind::stray});
      continue;
    }
    const std::string_view path = parent_folder(file.path);
    auto folder = std::ranges::find(folders, path, &Folder::path);
    if (folder == folders.end()) folder = folders.insert(folder, {std::string(path)});
    TraceKey key{name->subgraph, name->id, name->prefix, name->shape};
    if (name->core) key.shape[key.shape.size() - 2] = 0;
    TraceBand& band = folder->traces[key][name->core.value_or(1)];
    if (!band.shape.empty() && band.shape != name->shape) {
      dump.skipped.push_back({file.path, "the same core has another trace of this tensor"});
      continue;
    }
    band.shape = name->shape;
    (name->content == TraceName::Content::codes ? band.codes : band.floats) = &file;
  }
  return folders;
}

/// Folders are samples if they hold the same tensors, and else parts of one.
void merge_parts(std::vector<Folder>& folders) {
  std::set<TraceKey> seen;
  for (const Folder& folder : folders) {
    for (const auto& [key, bands] : folder.traces) {
      if (!seen.insert(key).second) return;
    }
  }
  Folder all;
  for (Folder& folder : folders) all.traces.merge(folder.traces);
  folders = {std::move(all)};
}

/// The layer_info.txt of each subgraph.
class LayerNames {
 public:
  LayerNames(DumpListing& listing, const std::set<Subgraph>& subgraphs, Dump& dump) {
    for (std::vector<DumpFile>* place : {&listing.side_files, &listing.files, &listing.nearby}) {
      std::vector<Found> found;
      for (DumpFile& file : *place) {
        if (!file.path.ends_with("layer_info.txt")) continue;
        const auto read = [&] {
          found.push_back({&file, read_layer_info(*file.open(), file.path)});
        };
        if (place == &listing.side_files) {
          read();
        } else {
          take(file, dump, read);
        }
      }
      for (const Subgraph& subgraph : subgraphs) choose(found, subgraph, subgraphs.size(), dump);
    }
    if (tables_.size() < subgraphs.size()) {
      dump.notes.push_back(
          std::format("No layer_info.txt is known to name the traces{}; give it with --side-file.",
                      tables_.empty() ? "" : " of some subgraphs"));
    }
  }

  void name(DumpTensor& tensor, const TraceKey& key) const {
    const auto table = tables_.find(key.subgraph);
    if (table == tables_.end() || !table->second.names.contains(key.id)) return;
    tensor.name = table->second.names.at(key.id);
    tensor.from_map = true;
  }

 private:
  struct Found {
    DumpFile* file;
    LayerInfo info;
  };

  /// Older releases number neither traces nor tables. Then only one of each is sure to be a pair.
  void choose(const std::vector<Found>& found, const Subgraph& subgraph, size_t subgraphs,
              Dump& dump) {
    const auto fits = [&](const Found& table) {
      return subgraph && table.info.subgraph ? subgraph == table.info.subgraph : subgraphs == 1;
    };
    if (tables_.contains(subgraph) || std::ranges::count_if(found, fits) != 1) return;
    const Found& table = *std::ranges::find_if(found, fits);
    tables_[subgraph] = table.info;
    table.file->taken = true;
    dump.notes.push_back("The traces' names come from " + table.file->path + ".");
  }

  std::map<Subgraph, LayerInfo> tables_;
};

/// Users copy the compiler's artifacts along for the sake of layer_info.txt.
void take_artifacts(DumpListing& listing) {
  for (DumpFile& file : listing.files) {
    const std::string path = "/" + file.path;
    for (const char* mark : {"/tempDir/", "_tidl_net", "_tidl_io_", "/allowedNode.txt"}) {
      if (path.find(mark) != std::string::npos) file.taken = true;
    }
  }
}

/// A run may start at any core (`core_start_idx`), which then has a part of every tensor.
uint64_t first_core_of(const std::vector<Folder>& folders) {
  uint64_t first = UINT64_MAX;
  for (const Folder& folder : folders) {
    for (const auto& [key, bands] : folder.traces) {
      if (key.shape[key.shape.size() - 2] == 0) first = std::min(first, bands.begin()->first);
    }
  }
  return first;
}

std::optional<DumpTensor> tensor_of(const BandsByCore& by_core, uint64_t first_core, Dump& dump) {
  std::vector<TraceBand> bands;
  for (const auto& [core, band] : by_core) bands.push_back(band);
  const uint64_t last_core = by_core.rbegin()->first;
  // An empty band stands for a core that is missing.
  if (last_core >= first_core && last_core - first_core >= bands.size()) bands.emplace_back();
  std::optional<DumpTensor> tensor;
  take(*(bands.front().codes != nullptr ? bands.front().codes : bands.front().floats), dump,
       [&] { tensor = join_trace(bands, dump.skipped); });
  return tensor;
}

}  // namespace

void read_tidl(DumpListing& listing, Dump& dump) {
  if (!dump.samples.empty()) return;
  std::vector<Folder> folders = take_traces(listing, dump);
  if (folders.empty()) return;
  merge_parts(folders);
  std::set<Subgraph> subgraphs;
  for (const Folder& folder : folders) {
    for (const auto& [key, bands] : folder.traces) subgraphs.insert(key.subgraph);
  }
  const LayerNames names(listing, subgraphs, dump);
  const uint64_t first_core = first_core_of(folders);
  for (const Folder& folder : folders) {
    for (const auto& [key, bands] : folder.traces) {
      std::optional<DumpTensor> tensor = tensor_of(bands, first_core, dump);
      if (!tensor) continue;
      tensor->key = std::format("{}{}.{}", key.prefix, key.subgraph.value_or(0), key.id);
      names.name(*tensor, key);
      sample_named(dump, folder.path).tensors.push_back(std::move(*tensor));
    }
  }
  if (dump.samples.empty()) return;
  take_artifacts(listing);
  dump.format = "TIDL traces";
  dump.in_run_order = true;
}

}  // namespace quantscope::dumps
