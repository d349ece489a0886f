#include "core/jobs/intake/sort_files.h"

#include <algorithm>
#include <format>
#include <iterator>
#include <map>
#include <ranges>
#include <set>
#include <string_view>
#include <utility>

#include "core/base/error.h"
#include "core/base/strings.h"
#include "core/dumps/open_dump.h"
#include "core/graph/onnx/onnx_file.h"
#include "core/graph/operators.h"
#include "core/io/archives/zips_as_folders.h"
#include "core/io/natural_order.h"
#include "core/io/table.h"
#include "core/io/text.h"
#include "core/jobs/intake/file_kinds.h"
#include "core/jobs/intake/find_dumps.h"
#include "core/jobs/model_summary.h"
#include "core/jobs/normalization/evidence.h"
#include "core/jobs/speech/speech_folder.h"
#include "core/run/model_inputs.h"
#include "core/samples/data_file.h"
#include "core/samples/folder.h"
#include "core/samples/labels/class_folders.h"
#include "core/samples/labels/label_file.h"
#include "core/samples/model_config.h"
#include "core/samples/text/token_inputs.h"
#include "core/side_files/side_file.h"
#include "core/targets/target_file.h"

namespace quantscope::jobs {
namespace {

using Paths = std::vector<std::string>;

/// As many as one can take in at a glance, and assign to inputs by hand.
constexpr size_t kMostDataGroups = 4;

bool is_hidden(const std::string& path) {
  return std::ranges::any_of(split(path, '/'), [](std::string_view name) {
    return !name.empty() && is_hidden_name(name);
  });
}

bool is_text(const std::string& path) { return kind_of_file(path) == FileKind::list; }

bool is_called_labels(const std::string& path) {
  return (is_text(path) || kind_of_file(path) == FileKind::npy) &&
         lower_case(file_name(path)).find("label") != std::string::npos;
}

bool names_chip_file(const std::string& path) {
  static const NameSet kExtensions = {".json", ".prototxt", ".encodings", ".cache", ".table"};
  return kExtensions.contains(extension(path));
}

bool names_old_tokenizer(const std::string& path) {
  return is_one_of(file_name(path), {"vocab.txt", "vocab.json", "merges.txt"});
}

std::string counted_samples(const Paths& samples) {
  const FileKind kind = kind_of_file(samples.front());
  if (kind == FileKind::audio) return counted(samples.size(), "recording");
  return counted(samples.size(), kind == FileKind::image ? "image" : "array file");
}

constexpr const char* kUnread = "too large to read";

/// Lower is more precise.
int64_t coarseness(const Comparand& model) {
  if (model.form == kUnread) return -static_cast<int64_t>(model.bytes);
  if (model.form == "float32") return 0;
  return model.form == "float16" ? 1 : 2;
}

class Sorter {
 public:
  Sorter(const Files& files, std::span<const std::string> paths, uint64_t most_model_bytes,
         const ChosenRoles& chosen)
      : files_(files),
        unzipped_(files),
        most_model_bytes_(most_model_bytes),
        chosen_(chosen),
        left_(paths.begin(), paths.end()) {}

  SortedFiles sort() && {
    set_aside(take(is_hidden), "hidden");
    std::vector<FoundDump> dumps = take_chosen();
    Paths zips = take_zips(/*of_images=*/true);
    take_dumps(dumps);
    std::vector<Comparand> models = read_speech_folders();
    std::ranges::move(read_models(take(names_model)), std::back_inserter(models));
    choose_models(std::move(models));
    if (!dumps.empty()) choose_dumps(dumps);
    if (sorted_.reference && !sorted_.reference->dumped.empty()) {
      set_aside(zips, "two dumps need no inputs");
      set_aside(left_, "two dumps need no inputs");
      return std::move(sorted_);
    }
    choose_configs();
    choose_chip_files();
    group_texts();
    choose_labels();
    const Paths lists = take([&](const std::string& path) { return lists_samples(path); });
    const Paths samples = take(names_data);
    lists.empty() ? group_samples(samples) : group_lists(lists, samples);
    std::ranges::move(take_zips(/*of_images=*/false), std::back_inserter(zips));
    group_zips(zips);
    find_class_folders();
    report_unreadable_texts();
    for (const std::string& path : left_) set_aside({path}, advice_on(path));
    return std::move(sorted_);
  }

 private:
  /// Moves the files that fit out of those left to sort.
  template <typename Predicate>
  Paths take(Predicate fits) {
    Paths taken;
    for (std::string& path : std::exchange(left_, {})) {
      (fits(path) ? taken : left_).push_back(std::move(path));
    }
    return taken;
  }

  void set_aside(const Paths& paths, const std::string& reason) {
    for (const std::string& path : paths) sorted_.unused.push_back({path, reason});
  }

  bool is_chosen(const std::string& path, FileRole role) const {
    return chosen_.contains(path) && chosen_.at(path) == role;
  }

  /// A reference comes first, a candidate last, and the others keep their order.
  template <typename Side>
  void order_as_chosen(std::vector<Side>& sides) const {
    std::ranges::stable_sort(sides, {}, [&](const Side& side) {
      return std::pair(!is_chosen(side.path, FileRole::reference),
                       is_chosen(side.path, FileRole::candidate));
    });
  }

  /// Gives `path` a role that only one file can have, unless the user chose the present holder.
  void give_role(std::string& holder, const std::string& path, const std::string& what) {
    const bool stays = chosen_.contains(holder);
    const std::string other = stays ? path : std::exchange(holder, path);
    if (!other.empty()) set_aside({other}, std::format("one {} at a time", what));
  }

  /// Takes the files whose role the user chose, and returns the dumps among them. Models are left
  /// for `read_models`.
  std::vector<FoundDump> take_chosen() {
    std::vector<FoundDump> dumps;
    // Backwards, so that what lies in a folder comes before that folder.
    for (const auto& [path, role] : std::views::reverse(chosen_)) {
      const bool is_side = role == FileRole::reference || role == FileRole::candidate;
      if (is_side && (names_model(path) || is_speech_folder(files_, path))) continue;
      const Paths members = take(
          [&](const std::string& each) { return each == path || each.starts_with(path + "/"); });
      if (members.empty()) continue;
      try {
        is_side ? dumps.push_back(dump_at(files_, path, members)) : take_as(role, path, members);
      } catch (const InputError& error) {
        for (const std::string& member : members)
          sorted_.unused.push_back({member, error.what(), /*faulty=*/true});
      }
    }
    return dumps;
  }

  void take_as(FileRole role, const std::string& path, const Paths& members) {
    switch (role) {
      case FileRole::inputs:
        return sorted_.data.push_back({path, counted(members.size(), "file"), members, {path}});
      case FileRole::labels: return give_role(sorted_.labels, path, "file of labels");
      case FileRole::map: return give_role(sorted_.map, path, "map");
      case FileRole::side_file: return sorted_.side_files.push_back(path);
      case FileRole::target: return sorted_.targets.push_back(path);
      case FileRole::encodings: return give_role(sorted_.encodings, path, "file of encodings");
      default: return set_aside(members, "as you chose");
    }
  }

  /// Finds dumps among the remaining files, and adds them to those that the user chose.
  void take_dumps(std::vector<FoundDump>& dumps) {
    const auto is_the_candidate = [&](const std::string& path) {
      return is_chosen(path, FileRole::candidate);
    };
    if (std::ranges::any_of(left_, is_the_candidate)) return;
    const bool are_inputs_likely = !dumps.empty() && std::ranges::any_of(left_, names_model);
    for (FoundDump& dump : find_dumps(files_, left_)) {
      if (dump.may_be_inputs && are_inputs_likely) continue;
      const std::set members(dump.files.begin(), dump.files.end());
      take([&](const std::string& path) { return members.contains(path); });
      dumps.push_back(std::move(dump));
    }
    order_as_chosen(dumps);
  }

  /// A missing file has none; reading the model will name it.
  uint64_t bytes_of(const std::string& path) const {
    return files_.kind(path) == PathKind::file ? files_.open(path)->size() : 0;
  }

  std::string form_at(const std::string& path) {
    const Model model = load_model(files_, path);
    for (const std::string& input : model.graph.inputs) {
      const Shape* shape = model.graph.shape(input);
      if (shape && role_of_input(input, model.graph.element_type(input), shape->size()) ==
                       InputRole::token_ids)
        takes_tokens_.insert(path);
    }
    return summarize_model(model).form;
  }

  /// Each counts as one model, of the coarser form of its two.
  std::vector<Comparand> read_speech_folders() {
    std::vector<Comparand> models;
    for (const std::string& path : Paths(left_)) {
      const std::string folder(parent_folder(path));
      if (folder.empty() || !names_model(path) || std::ranges::count(left_, path) == 0 ||
          !is_speech_folder(files_, folder))
        continue;
      const std::vector<Comparand> parts = read_models(take([&](const std::string& each) {
        return names_model(each) && parent_folder(each) == folder;
      }));
      if (parts.empty()) continue;
      Comparand& whole = models.emplace_back(folder, std::ranges::max(parts, {}, coarseness).form);
      for (const Comparand& part : parts) {
        whole.weights.push_back(part.path);
        whole.weights.insert(whole.weights.end(), part.weights.begin(), part.weights.end());
        whole.bytes += part.bytes;
      }
    }
    return models;
  }

  std::vector<Comparand> read_models(const Paths& paths) {
    std::vector<Comparand> models;
    for (const std::string& path : paths) {
      Paths weights;
      try {
        uint64_t bytes = bytes_of(path);
        if (bytes <= most_model_bytes_) weights = external_files(files_, path);
        for (const std::string& file : weights) bytes += bytes_of(file);
        const bool fits = bytes <= most_model_bytes_;
        models.push_back({.path = path,
                          .form = fits ? form_at(path) : kUnread,
                          .weights = weights,
                          .bytes = bytes});
      } catch (const InputError& error) {
        sorted_.unused.push_back({path, error.what(), /*faulty=*/true});
      }
      // Weights are often .bin files, which would otherwise pass for samples.
      weights_.merge(std::set(weights.begin(), weights.end()));
    }
    return models;
  }

  void choose_models(std::vector<Comparand> models) {
    const auto choose = [&](auto model) {
      Comparand chosen = std::move(*model);
      models.erase(model);
      take([&](const std::string& path) { return std::ranges::count(chosen.weights, path) > 0; });
      return chosen;
    };
    order_as_chosen(models);
    const auto best = std::ranges::min_element(models, {}, [&](const Comparand& model) {
      return std::tuple(!is_chosen(model.path, FileRole::reference),
                        is_chosen(model.path, FileRole::candidate), coarseness(model));
    });
    if (best != models.end() && !is_chosen(best->path, FileRole::candidate))
      sorted_.reference = choose(best);
    if (!models.empty()) sorted_.candidate = choose(models.end() - 1);
    for (const Comparand& model : models) set_aside({model.path}, "two models at a time");
    set_aside(take([&](const std::string& path) { return weights_.contains(path); }),
              "the weights of a model that is not used");
  }

  void choose_dumps(std::span<const FoundDump> dumps) {
    const auto side_of = [](const FoundDump& dump) {
      return Comparand{.path = dump.path, .form = dump.description, .dumped = dump.files};
    };
    if (const std::optional<Comparand> model = std::exchange(sorted_.candidate, std::nullopt)) {
      set_aside({model->path}, "a dump is the candidate");
      set_aside(model->weights, "the weights of a model that is not used");
    }
    const bool keeps_model =
        sorted_.reference && is_chosen(sorted_.reference->path, FileRole::reference);
    if (is_chosen(dumps.front().path, FileRole::reference) || (dumps.size() > 1 && !keeps_model)) {
      sorted_.model = std::exchange(sorted_.reference, side_of(dumps.front()));
      dumps = dumps.subspan(1);
    }
    if (!dumps.empty()) {
      sorted_.candidate = side_of(dumps.back());
      for (const FoundDump& dump : dumps.first(dumps.size() - 1))
        set_aside(dump.files, "two dumps at a time");
    }
    for (const std::string& path : take(names_map)) give_role(sorted_.map, path, "map");
    sorted_.side_files.append_range(
        take([&](const std::string& path) { return is_side_file(path); }));
  }

  /// Whether the file holds names or scales that go with the dumps.
  bool is_side_file(const std::string& path) const {
    if (names_data(path) || is_called_labels(path)) return false;
    try {
      for (const std::optional<Comparand>& side : {sorted_.reference, sorted_.candidate}) {
        if (side && !side->dumped.empty())
          dumps::open_dump(files_, side->path, std::span(&path, 1));
      }
      return true;
    } catch (const InputError&) {
      return false;
    }
  }

  void choose_configs() {
    if (!sorted_.reference) return;
    const std::string& model = sorted_.reference->path;
    const std::optional<std::string> of_twin =
        sorted_.candidate && !preprocessor_config_of(model, files_)
            ? preprocessor_config_of(sorted_.candidate->path, files_)
            : std::nullopt;
    sorted_.configs = take([&](const std::string& path) {
      return path == of_twin ||
             (names_model_config(path) && file_beside(files_, model, file_name(path)) == path);
    });
    set_aside(take(names_model_config), "it is not beside the reference");
    set_aside(take(names_old_tokenizer), "tokenizer.json takes its place");
  }

  /// For a model that takes tokens, a text file is data, and brings its own labels.
  void group_texts() {
    if (!sorted_.reference || !takes_tokens_.contains(sorted_.reference->path)) return;
    const auto is_prose = [&](const std::string& path) {
      return is_text(path) && !extension(path).empty() && !lists_samples(path) &&
             !is_called_labels(path);
    };
    if (std::ranges::any_of(left_, names_data)) return;
    for (const std::string& path : take(is_prose))
      sorted_.data.push_back({path, "text", {path}, {path}});
  }

  void choose_chip_files() {
    for (const std::string& path : take(names_chip_file)) {
      try {
        if (side_files::holds_encodings(*files_.open(path), path)) {
          side_files::read_side_file(*files_.open(path), path);
          give_role(sorted_.encodings, path, "file of encodings");
        } else if (targets::holds_target(*files_.open(path), path)) {
          targets::load_target(path, files_);
          sorted_.targets.push_back(path);
        } else {
          left_.push_back(path);
        }
      } catch (const InputError& error) {
        sorted_.unused.push_back({path, error.what(), /*faulty=*/true});
      }
    }
  }

  /// Why the file cannot serve as labels, if it cannot.
  std::optional<std::string> fault_as_labels(const std::string& path) const {
    try {
      read_label_file(files_, path);
      return std::nullopt;
    } catch (const InputError& error) {
      return error.what();
    }
  }

  /// The newest file that is called labels; failing that, the newest text that reads as labels.
  void choose_labels() {
    Paths found;
    for (const std::string& path : take(is_called_labels)) {
      if (const auto fault = fault_as_labels(path)) {
        sorted_.unused.push_back({path, *fault, /*faulty=*/true});
      } else {
        found.push_back(path);
      }
    }
    const Paths unnamed = take([&](const std::string& path) {
      return is_text(path) && !extension(path).empty() && !fault_as_labels(path);
    });
    found.insert(found.begin(), unnamed.begin(), unnamed.end());
    for (const std::string& path : found) give_role(sorted_.labels, path, "file of labels");
  }

  bool lists_samples(const std::string& path) const {
    if (!is_text(path) || extension(path).empty()) return false;
    try {
      // The first row may be a header, so the last one tells.
      const Table table = read_table(*files_.open(path), path);
      return !table.rows.empty() && std::ranges::any_of(table.rows.back().cells, names_data);
    } catch (const InputError&) {
      return false;
    }
  }

  /// The lists say which of the samples are used, and for which input.
  void group_lists(const Paths& lists, const Paths& samples) {
    for (const std::string& list : lists) {
      sorted_.data.push_back({list, "a list of samples", {list}, {list}});
    }
    DataGroup& first = sorted_.data[sorted_.data.size() - lists.size()];
    first.files.insert(first.files.end(), samples.begin(), samples.end());
    first.description += ", with " + counted(samples.size(), "file") + " to draw on";
  }

  /// A group for each file; if that makes too many, for each folder; if that does too, for all.
  void group_samples(Paths samples) {
    using NameOf = std::string_view (*)(std::string_view);
    const NameOf itself = [](std::string_view path) { return path; };
    const NameOf nameless = [](std::string_view /*path*/) { return std::string_view(); };

    std::ranges::sort(samples, NaturalOrder());
    std::map<std::pair<std::string, bool>, Paths> groups;
    for (const NameOf name_of : {itself, NameOf(parent_folder), nameless}) {
      groups.clear();
      for (const std::string& path : samples) {
        groups[{std::string(name_of(path)), names_image(path)}].push_back(path);
      }
      if (groups.size() <= kMostDataGroups) break;
    }
    for (const auto& [key, members] : groups) add_group(key.first, members, key.second);
  }

  /// By its folder if --data with that gives these files, or all but a few strays; else one by one.
  void add_group(const std::string& name, const Paths& members, bool images) {
    const std::string folder = name.empty() ? common_folder(members) : name;
    const Paths found = samples_in(folder);
    std::set<std::string> rest(members.begin(), members.end());
    const bool all_belong =
        std::ranges::all_of(found, [&](const std::string& path) { return rest.erase(path) > 0; });
    if (found.empty() || !all_belong || 10 * rest.size() > found.size() ||
        holds_other_kind(folder, images)) {
      sorted_.data.push_back({name, counted_samples(members), members, members});
      return;
    }
    sorted_.data.push_back({folder, counted_samples(found), found, {folder}});
    set_aside({rest.begin(), rest.end()}, "it lies beside the folders of samples");
  }

  /// --data would report those as skipped, though another group has them.
  bool holds_other_kind(const std::string& folder, bool images) const {
    return std::ranges::any_of(files_.list(folder), [&](const std::string& name) {
      return names_data(name) && names_image(name) != images;
    });
  }

  /// What --data gives for a folder or a zip; nothing if it refuses it.
  Paths samples_in(const std::string& folder) const {
    try {
      if (folder.empty() || unzipped_.kind(folder) != PathKind::folder) return {};
      Remarks unheard;
      Paths paths;
      for (DataFile& file : files_in_folder(unzipped_, folder, unheard)) {
        paths.push_back(std::move(file.path));
      }
      return paths;
    } catch (const InputError&) {
      return {};
    }
  }

  /// One of arrays may be a dump, which has the first claim.
  Paths take_zips(bool of_images) {
    return take([&](const std::string& path) {
      if (extension(path) != ".zip") return false;
      const Paths samples = samples_in(path);
      return !samples.empty() && names_image(samples.front()) == of_images &&
             !(of_images && holds_tensors(path, samples));
    });
  }

  /// A dump in text may come with a few plots, or with the photo that the device was given.
  bool holds_tensors(const std::string& zip, const Paths& images) const {
    constexpr size_t kMostBesideADump = 4;
    return images.size() <= kMostBesideADump && !find_dumps(files_, std::span(&zip, 1)).empty();
  }

  void group_zips(const Paths& zips) {
    for (const std::string& zip : zips) {
      const Paths samples = samples_in(zip);
      sorted_.data.push_back({zip, counted_samples(samples), {zip}, {zip}});
    }
  }

  void find_class_folders() {
    Paths samples;
    for (const DataGroup& group : sorted_.data) {
      std::ranges::move(samples_in(group.name), std::back_inserter(samples));
    }
    const std::string tree = common_folder(samples);
    if (tree.empty() || !sorted_.labels.empty()) return;
    try {
      Remarks unheard;
      const ClassFolders classes(unzipped_, tree, unheard);
      for (const std::string& sample : samples) classes.class_of(sample);
      sorted_.class_folders = tree;
    } catch (const InputError&) {
      return;  // an ordinary folder
    }
  }

  /// They may be lists or labels, in an encoding that is not read.
  void report_unreadable_texts() {
    take([&](const std::string& path) {
      try {
        if (is_text(path) && !extension(path).empty()) read_text(*files_.open(path), path);
        return false;
      } catch (const InputError& error) {
        sorted_.unused.push_back({path, error.what(), /*faulty=*/true});
        return true;
      }
    });
  }

  const Files& files_;
  ZipsAsFolders unzipped_;
  uint64_t most_model_bytes_;
  const ChosenRoles& chosen_;
  Paths left_;
  std::set<std::string> weights_;
  std::set<std::string> takes_tokens_;
  SortedFiles sorted_;
};

}  // namespace

SortedFiles sort_files(const Files& files, std::span<const std::string> paths,
                       uint64_t most_model_bytes, const ChosenRoles& chosen) {
  return Sorter(files, paths, most_model_bytes, chosen).sort();
}

}  // namespace quantscope::jobs
