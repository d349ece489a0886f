#include <algorithm>
#include <array>
#include <map>
#include <optional>
#include <utility>

#include "core/dumps/formats/readers.h"
#include "core/dumps/formats/runs.h"
#include "core/dumps/formats/tables/rknn_tables.h"
#include "core/dumps/paths.h"
#include "core/samples/data_file.h"

// A snapshot holds up to three runs, each as <run>/<layer>.txt and perhaps <run>/npy/<layer>.npy:
// floats, in the model's own layout.
#include "core/io/natural_order.h"

namespace quantscope::dumps {
namespace {

/// The nearest to the chip first.
constexpr auto kRuns = std::to_array<std::string_view>({"runtime", "simulator", "golden"});

struct Forms {
  DumpFile* npy = nullptr;
  DumpFile* text = nullptr;
};

/// By stem.
using Run = std::map<std::string, Forms, NaturalOrder>;

/// By folder. The dump itself, "", is a run if no folder in it has a run's name.
ByName<Run> find_runs(DumpListing& listing) {
  ByName<Run> runs;
  for (DumpFile& file : listing.files) {
    const std::string ending = extension(file.path);
    if (file.taken || (ending != ".npy" && ending != ".txt")) continue;
    std::string_view folder = parent_folder(file.path);
    if (file_name(folder) == "npy") folder = parent_folder(folder);
    if (!folder.empty() && std::ranges::count(kRuns, file_name(folder)) == 0) continue;
    Run& run = runs.try_emplace(std::string(folder)).first->second;
    Forms& forms = run[std::string(file_stem(file.path))];
    (ending == ".npy" ? forms.npy : forms.text) = &file;
  }
  if (runs.size() > 1) runs.erase("");
  return runs;
}

DumpFile* find_table(DumpListing& listing, std::string_view snapshot, std::string_view name) {
  for (std::vector<DumpFile>* place : {&listing.side_files, &listing.files, &listing.nearby}) {
    for (DumpFile& file : *place) {
      const bool belongs = place != &listing.files || parent_folder(file.path) == snapshot;
      if (belongs && file_name(file.path) == name) return &file;
    }
  }
  return nullptr;
}

/// The toolkit keeps 123 characters of a longer name, and adds "__" and a number.
bool is_cut(std::string_view name, size_t kept) {
  return name.size() > kept && number_after("__", name.substr(kept));
}

class Snapshot {
 public:
  Snapshot(ByName<Run> runs, Dump& dump) : runs_(std::move(runs)), dump_(dump) {
    const auto rank = [](const auto& run) {
      return std::ranges::find(kRuns, file_name(run.first));
    };
    folder_ = std::ranges::min_element(runs_, {}, rank)->first;
  }

  /// False unless they show that this is a snapshot.
  bool read_tables(DumpListing& listing) {
    DumpFile* map = find_table(listing, parent_folder(folder_), "map_name_to_file.txt");
    DumpFile* errors = find_table(listing, parent_folder(folder_), "error_analysis.txt");
    if (map) take(*map, dump_, [&] { layers_ = read_rknn_map(*map); });
    const Run& run = runs_.at(folder_);
    const auto listed = std::ranges::count_if(
        layers_, [&](const RknnLayer& layer) { return run.contains(layer.stem); });
    const bool named_as_run =
        std::ranges::count(kRuns, folder_.empty() ? listing.name : file_name(folder_)) > 0;
    if (2 * listed < std::ssize(run) && !(named_as_run && (map || errors))) {
      if (map) map->taken = layers_.empty();
      return false;
    }
    if (errors) take(*errors, dump_, [&] { inputs_ = read_rknn_inputs(*errors); });
    if (listed > 0) dump_.notes.push_back("Names and order come from " + map->path + ".");
    dump_.in_run_order = listed > 0;
    return true;
  }

  void read_tensors() {
    Run& run = runs_.at(folder_);
    for (const RknnLayer& layer : layers_) {
      if (const auto listed = run.extract(layer.stem)) {
        add(listed.mapped(), layer, /*from_map=*/true);
      } else {
        add_missing(layer);
      }
    }
    for (const auto& [stem, forms] : run) add(forms, {stem, stem}, /*from_map=*/false);
  }

  void leave_other_runs() {
    std::vector<std::string> others;
    for (const auto& [folder, run] : runs_) {
      if (folder == folder_) continue;
      others.push_back(folder);
      for (const auto& [stem, forms] : run) mark_taken(forms);
      const bool is_other_snapshot = parent_folder(folder) != parent_folder(folder_);
      if (is_other_snapshot && file_name(folder) != "golden") skip_run(dump_, folder);
    }
    // The toolkit never writes the one without the other.
    if (file_name(folder_) == "golden") {
      dump_.skipped.push_back({join_path(parent_folder(folder_), "simulator"), "it is missing"});
    }
    if (!others.empty()) note_choice(dump_, folder_, others);
  }

 private:
  static void mark_taken(const Forms& forms) {
    for (DumpFile* file : {forms.npy, forms.text}) {
      if (file) file->taken = true;
    }
  }

  /// The text has six decimals, and serves only where the array is missing or damaged.
  void add(const Forms& forms, const RknnLayer& layer, bool from_map) {
    constexpr size_t kKept = 123;
    const auto is_open = [](const DumpFile* file) { return file && !file->taken; };
    std::optional<DumpTensor> tensor;
    if (is_open(forms.npy)) take(*forms.npy, dump_, [&] { tensor = npy_tensor(*forms.npy); });
    if (!tensor && is_open(forms.text)) {
      take(*forms.text, dump_, [&] { tensor = text_tensor(*forms.text); });
    }
    mark_taken(forms);
    if (!tensor) return;
    const bool cut = is_cut(layer.name, kKept);
    tensor->key = layer.stem;
    tensor->name = cut ? layer.name.substr(0, kKept) : layer.name;
    tensor->from_map = from_map && !cut;
    tensor->layout = "ND";
    if (const auto input = std::ranges::find(inputs_, layer.name); input != inputs_.end()) {
      tensor->role = DumpRole::graph_input;
      tensor->index = input - inputs_.begin();
    }
    sample_named(dump_, "").tensors.push_back(std::move(*tensor));
  }

  /// A board leaves out what it fuses, and all runs start from the same input.
  void add_missing(const RknnLayer& layer) {
    const auto golden = runs_.find(join_path(parent_folder(folder_), "golden"));
    if (std::ranges::count(inputs_, layer.name) > 0 && golden != runs_.end() &&
        golden->second.contains(layer.stem)) {
      add(golden->second.at(layer.stem), layer, /*from_map=*/true);
    } else if (file_name(folder_) == "simulator" || file_name(folder_) == "golden") {
      dump_.skipped.push_back({join_path(folder_, layer.stem + ".txt"),
                               "the snapshot's map lists it, but it is missing"});
    }
  }

  ByName<Run> runs_;
  Dump& dump_;
  std::string folder_;  ///< of the run that is read
  std::vector<RknnLayer> layers_;
  std::vector<std::string> inputs_;
};

}  // namespace

void read_rknn(DumpListing& listing, Dump& dump) {
  ByName<Run> runs = find_runs(listing);
  if (runs.empty() || !dump.samples.empty()) return;
  Snapshot snapshot(std::move(runs), dump);
  if (!snapshot.read_tables(listing)) return;
  dump.format = "RKNN snapshot";
  snapshot.read_tensors();
  snapshot.leave_other_runs();
}

}  // namespace quantscope::dumps
