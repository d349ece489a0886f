#include "core/dumps/formats/ascend/ascend_run.h"

#include <algorithm>
#include <tuple>

#include "core/base/error.h"
#include "core/base/strings.h"
#include "core/dumps/formats/name_parts.h"
#include "core/dumps/formats/runs.h"
#include "core/dumps/paths.h"
#include "core/io/text.h"
#include "core/samples/remarks.h"

namespace quantscope::dumps {
namespace {

constexpr std::string_view kDumpData = "dump_data/";

bool is_within(std::string_view path, std::string_view folder) {
  return folder.empty() || path == folder || path.starts_with(std::string(folder) + "/");
}

/// A name that is too long for the file system becomes digits.
bool is_shortened(std::string_view path) {
  return number_after("", without_extension(file_name(path))).has_value() ||
         file_name(path).find_first_not_of("0123456789") == std::string_view::npos;
}

std::string_view unquoted(std::string_view text) {
  text = trim(text);
  if (cut_prefix(text, "\"")) cut_suffix(text, "\"");
  return text;
}

std::string text_if_readable(const DumpFile& file) {
  try {
    return read_text(*file.open(), file.path);
  } catch (const InputError&) {
    return {};  // the files that it should have named are skipped for that
  }
}

/// The full names from every mapping.csv, by path. Names may hold any separator.
ByName<std::string> full_names(const DumpListing& listing) {
  ByName<std::string> names;
  for (const DumpFile& file : listing.files) {
    if (file_name(file.path) != "mapping.csv") continue;
    const std::string text = text_if_readable(file);
    for (const std::string_view line : split(text, '\n')) {
      const size_t end = line.find_first_of(",;\t");
      if (end == std::string_view::npos) continue;
      std::string_view full = line.substr(end + 1);
      full = full.substr(0, full.find_last_not_of(",;\t ") + 1);
      names[join_path(parent_folder(file.path), unquoted(line.substr(0, end)))] = unquoted(full);
    }
  }
  return names;
}

bool is_from_device(const AscendName& name) { return !name.op_type.empty(); }

/// The folder of a run holds the files, or numbered folders of them.
std::pair<std::string_view, std::string_view> run_and_iteration(std::string_view path) {
  const std::string_view folder = parent_folder(path);
  if (!number_after("", file_name(folder))) return {folder, ""};
  return {parent_folder(folder), file_name(folder)};
}

std::optional<size_t> number_of(std::string_view prefix, const DumpFile& file) {
  const std::string type = extension(file.path);
  if (type != ".bin" && type != ".npy") return std::nullopt;
  return number_after(prefix, without_extension(file_name(file.path)));
}

std::vector<AscendRun> find_runs(DumpListing& listing) {
  const ByName<std::string> mapped = full_names(listing);
  std::map<std::pair<std::string_view, bool>, AscendRun> runs;
  const auto run_in = [&](std::string_view folder, bool on_device) -> AscendRun& {
    return runs.try_emplace({folder, on_device}, AscendRun{std::string(folder), on_device})
        .first->second;
  };
  for (DumpFile& file : listing.files) {
    const auto full = mapped.find(file.path);
    std::optional<AscendName> name =
        parse_ascend_name(full != mapped.end() ? full->second : file_name(file.path));
    if (file.taken || !name) continue;
    const auto [folder, iteration] = run_and_iteration(file.path);
    auto& iterations = run_in(folder, is_from_device(*name)).iterations;
    auto known = std::ranges::find(iterations, iteration, &AscendRun::Iteration::name);
    if (known == iterations.end()) known = iterations.insert(known, {std::string(iteration)});
    known->files.push_back({&file, std::move(*name)});
  }
  // With dumping turned off, the device leaves nothing but the model's outputs.
  if (std::ranges::none_of(runs, [](const auto& entry) { return entry.second.on_device; })) {
    for (const DumpFile& file : listing.files) {
      if (!number_of("output_", file) || file.path.find("dump_data/npu/") == std::string::npos) {
        continue;
      }
      run_in(parent_folder(file.path), true).iterations.resize(1);
    }
  }
  std::vector<AscendRun> all;
  for (auto& [key, run] : runs) all.push_back(std::move(run));
  return all;
}

uint64_t last_time(const AscendRun& run) {
  uint64_t time = 0;
  for (const AscendRun::Iteration& iteration : run.iterations) {
    for (const AscendFile& file : iteration.files) time = std::max(time, file.name.time);
  }
  return time;
}

/// The folder of msprobe's that holds `dump_data`, with its slash; nothing outside such a tree.
std::optional<std::string> tree_of(const AscendRun& run) {
  const size_t at = run.folder.rfind(kDumpData);
  return at == std::string::npos ? std::nullopt : std::optional(run.folder.substr(0, at));
}

/// Takes what msprobe puts around the tensors of a run, and records its inputs and outputs.
void take_surroundings(DumpListing& listing, AscendRun& run) {
  const std::optional<std::string> tree = tree_of(run);
  for (DumpFile& file : listing.files) {
    const std::string_view name = file_name(file.path);
    const std::string_view folder = parent_folder(file.path);
    const std::optional<size_t> input = number_of("input_", file);
    const std::optional<size_t> output = number_of("output_", file);
    if (input && tree && folder == *tree + "input") {
      run.inputs[*input] = &file;  // .npy comes after .bin, and says more
    } else if (output && run.on_device && is_within(run.folder, folder)) {
      run.outputs[*output] = &file;
    } else if (name != "mapping.csv" || !is_within(folder, run.folder)) {
      const bool is_result = name.starts_with("result_") || name == "advisor_summary.txt";
      if (!tree || (!is_result && folder != *tree + "model")) continue;
    }
    file.taken = true;
  }
}

void take_unnamed(DumpListing& listing, const AscendRun& run, bool chosen, Dump& dump) {
  for (DumpFile& file : listing.files) {
    if (file.taken || !is_shortened(file.path) ||
        run_and_iteration(file.path).first != run.folder) {
      continue;
    }
    file.taken = true;
    if (chosen) dump.skipped.push_back({file.path, "no mapping.csv beside it gives its full name"});
  }
}

std::string shown(const AscendRun& run) {
  return run.folder.empty() ? "the top folder" : run.folder;
}

/// A whole tree is the better folder to name, as it has the inputs and the om JSON too.
std::string folder_to_name(const AscendRun& run, const AscendRun& chosen) {
  const std::optional<std::string> tree = tree_of(run);
  return tree && !tree->empty() && tree != tree_of(chosen) ? *tree : shown(run);
}

}  // namespace

std::optional<AscendRun> choose_ascend_run(DumpListing& listing, Dump& dump) {
  std::vector<AscendRun> runs = find_runs(listing);
  if (runs.empty()) return std::nullopt;
  AscendRun& chosen = *std::ranges::max_element(runs, {}, [](const AscendRun& run) {
    return std::tuple(run.on_device, last_time(run), std::string_view(run.folder));
  });

  std::vector<std::string> others;
  for (AscendRun& run : runs) {
    for (AscendRun::Iteration& iteration : run.iterations) {
      for (const AscendFile& file : iteration.files) file.file->taken = true;
      std::ranges::stable_sort(iteration.files, {}, [](auto& file) { return file.name.time; });
    }
    const std::string folder = folder_to_name(run, chosen);
    if (&run != &chosen && std::ranges::count(others, folder) == 0) others.push_back(folder);
    if (&run != &chosen && run.on_device) skip_run(dump, folder);
  }
  for (AscendRun& run : runs) {
    take_surroundings(listing, run);
    take_unnamed(listing, run, &run == &chosen, dump);
  }
  if (!others.empty()) {
    dump.notes.push_back("Of " + counted(runs.size(), "run") + " in the dump, the latest" +
                         (chosen.on_device ? " on a device" : "") + " was taken: " + shown(chosen) +
                         "; name another's folder to take that (" + first_few(others) + ").");
  }
  if (!chosen.on_device && tree_of(chosen)) {
    dump.notes.emplace_back(
        "The dump holds no run on a device, so msprobe's run of the ONNX model was taken.");
  }
  return std::move(chosen);
}

}  // namespace quantscope::dumps
