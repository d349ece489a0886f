#include <algorithm>
#include <utility>

#include "core/base/error.h"
#include "core/base/strings.h"
#include "core/dumps/formats/polygraphy_file.h"
#include "core/dumps/formats/readers.h"
#include "core/dumps/formats/runs.h"

namespace quantscope::dumps {
namespace {

using Runners = std::vector<PolygraphyRunner>;

PolygraphyFile read_listing(DumpFile& file, Dump& dump) {
  PolygraphyFile listed;
  take(file, dump, [&] { listed = list_polygraphy_file(file); });
  if (listed.cut_short) {
    dump.skipped.push_back({file.path, "it is cut short, so its last arrays are missing"});
  }
  return listed;
}

/// "trt-runner-N0", without the time that follows.
std::string short_name(const PolygraphyRunner& runner) {
  return runner.name.substr(0, runner.name.rfind('-', runner.name.find('/')));
}

/// Unless the user chose, ONNX Runtime is taken for the reference and passed over.
PolygraphyRunner choose_runner(const Runners& runners, const std::string& wanted,
                               const std::string& path, Dump& dump) {
  auto chosen = std::ranges::find_if(runners, [&](const PolygraphyRunner& runner) {
    return wanted.empty() ? !runner.name.starts_with("onnxrt") : runner.name.starts_with(wanted);
  });
  if (chosen == runners.end() && wanted.empty()) chosen = runners.begin();
  std::vector<std::string> others;
  for (auto runner = runners.begin(); runner != runners.end(); ++runner) {
    if (runner == chosen) continue;
    others.push_back(path + "#" + short_name(*runner));
    if (wanted.empty() && !runner->name.starts_with("onnxrt")) skip_run(dump, others.back());
  }
  if (chosen == runners.end()) {
    throw InputError(path, "no runner's name in it starts with '" + wanted + "'",
                     "Name one of " + join(others));
  }
  if (wanted.empty() && !others.empty()) note_choice(dump, short_name(*chosen), others);
  return *chosen;
}

void add_arrays(const PolygraphyRunner& runner, DumpRole role, Dump& dump) {
  for (size_t i = 0; i < runner.iterations.size(); ++i) {
    DumpSample& sample = sample_named(dump, "iteration " + std::to_string(i));
    for (PolygraphyArray array : runner.iterations[i]) {
      take(array.npy, dump, [&] {
        DumpTensor tensor = npy_tensor(array.npy);
        tensor.key = tensor.name = array.name;
        tensor.from_map = true;
        tensor.role = role;
        tensor.layout = "ND";
        // A feed's order need not be the model's.
        if (role == DumpRole::graph_input && runner.iterations[i].size() == 1) tensor.index = 0;
        sample.tensors.push_back(std::move(tensor));
      });
    }
  }
}

std::vector<DumpFile*> files_that(bool (*fits)(const DumpFile&), std::vector<DumpFile>& files) {
  std::vector<DumpFile*> found;
  for (DumpFile& file : files) {
    if (!file.taken && fits(file)) found.push_back(&file);
  }
  return found;
}

bool holds_inputs_beside(const DumpFile& file) {
  return parent_folder(file.path) == ".." && extension(file.path) == ".json" &&
         lower_case(file.path).find("input") != std::string::npos && holds_polygraphy_inputs(file);
}

/// The outputs' file does not hold the inputs. A file of inputs that the user did not name is taken
/// only if it is unambiguous.
void add_inputs(DumpListing& listing, size_t iterations, bool outputs_are_cut, Dump& dump) {
  std::vector<DumpFile*> found = files_that(holds_polygraphy_inputs, listing.side_files);
  if (found.empty()) found = files_that(holds_polygraphy_inputs, listing.files);
  if (found.empty()) found = files_that(holds_inputs_beside, listing.nearby);
  if (found.size() > 1) {
    dump.notes.emplace_back("Several files hold inputs; name the right one with --side-file.");
  }
  if (found.size() != 1) return;
  Runners inputs = read_listing(*found.front(), dump).runners;
  if (inputs.empty()) return;
  const size_t count = inputs.front().iterations.size();
  if (count == iterations || (outputs_are_cut && count > iterations)) {
    inputs.front().iterations.resize(iterations);
    add_arrays(inputs.front(), DumpRole::graph_input, dump);
    dump.notes.push_back("The inputs come from " + found.front()->path + ".");
  } else {
    dump.skipped.push_back({found.front()->path,
                            "it holds the inputs of " + counted(count, "iteration") + ", not of " +
                                std::to_string(iterations),
                            SkippedFile::Kind::stray});
  }
}

}  // namespace

void read_polygraphy(DumpListing& listing, Dump& dump) {
  if (!dump.samples.empty()) return;
  std::vector<DumpFile*> found = files_that(holds_polygraphy_outputs, listing.files);
  const bool only_inputs = found.empty() && listing.files.size() == 1;
  if (only_inputs) found = files_that(holds_polygraphy_inputs, listing.files);

  std::ranges::stable_partition(
      found, [](const DumpFile* file) { return !names_reference_run(file->path); });
  PolygraphyFile listed;
  std::string path;
  std::vector<std::string> others;
  for (DumpFile* file : found) {
    if (listed.runners.empty()) {
      listed = read_listing(*file, dump);
      path = file->path;
    } else {
      file->taken = true;
      others.push_back(file->path);
      if (!names_reference_run(file->path)) skip_run(dump, file->path);
    }
  }
  if (listed.runners.empty()) return;
  if (!others.empty()) note_choice(dump, path, others);

  const PolygraphyRunner runner =
      choose_runner(listed.runners, std::exchange(listing.runner, ""), path, dump);
  if (!only_inputs) add_inputs(listing, runner.iterations.size(), listed.cut_short, dump);
  add_arrays(runner, only_inputs ? DumpRole::graph_input : DumpRole::result, dump);
  dump.format = only_inputs ? "Polygraphy inputs" : "Polygraphy results";
  dump.in_run_order = true;
}

}  // namespace quantscope::dumps
