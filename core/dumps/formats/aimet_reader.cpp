#include <algorithm>
#include <optional>
#include <utility>

#include "core/base/strings.h"
#include "core/dumps/formats/numbered_run.h"
#include "core/dumps/formats/readers.h"
#include "core/dumps/formats/runs.h"
#include "core/dumps/paths.h"

// AIMET's LayerOutputUtil writes headerless float32:
//
//   inputs/input_<n>.raw, or with several inputs, inputs/input_<n>/<i>.raw
//   outputs/layer_outputs_<n>/<tensor>.raw
//   layer_output_name_order.json, which for a simulation is in no order

namespace quantscope::dumps {
namespace {

constexpr std::string_view kSampleFolder = "layer_outputs_";

struct InputPlace {
  std::string_view run;
  size_t sample;
  size_t index;
};

std::optional<InputPlace> input_place(std::string_view path) {
  if (extension(path) != ".raw") return std::nullopt;
  path = without_extension(path);
  const std::optional<size_t> index = number_after("", file_name(path));
  if (index) path = parent_folder(path);
  const std::optional<size_t> sample = number_after("input_", file_name(path));
  path = parent_folder(path);
  if (!sample || file_name(path) != "inputs") return std::nullopt;
  return InputPlace{parent_folder(path), *sample, index.value_or(0)};
}

void add_input(const DumpFile& file, const InputPlace& place, Dump& dump) {
  DumpTensor tensor = raw_tensor(file, ElementType::float32);
  tensor.key = "inputs/" + std::to_string(place.index);
  tensor.name.clear();
  tensor.role = DumpRole::graph_input;
  tensor.index = place.index;
  const std::string sample = std::string(kSampleFolder) + std::to_string(place.sample);
  sample_named(dump, sample).tensors.push_back(std::move(tensor));
}

/// For a run of which `find_run` has seen nothing, as only the files around its outputs are left.
void skip_if_lost(const std::string& run, Dump& dump) {
  if (run.empty() || names_reference_run(run) ||
      std::ranges::count(dump.skipped, run, &SkippedFile::path) > 0) {
    return;
  }
  dump.skipped.push_back({run, "its outputs are missing"});
}

}  // namespace

void read_aimet(DumpListing& listing, Dump& dump) {
  const std::vector<RunFile> run = find_run(listing, dump, kSampleFolder, ".raw");
  if (run.empty()) return;
  dump.format = "AIMET layer outputs";
  for (const RunFile& found : run) sample_named(dump, found.sample);

  const std::string_view chosen = parent_folder(run.front().above);
  for (DumpFile& file : listing.files) {
    const std::optional<InputPlace> place = input_place(file.path);
    if (place && place->run == chosen) {
      take(file, dump, [&] { add_input(file, *place, dump); });
    } else if (place || file_name(file.path) == "layer_output_name_order.json") {
      file.taken = true;
      const std::string folder(place ? place->run : parent_folder(file.path));
      if (folder != chosen) skip_if_lost(folder, dump);
    }
  }
  for (const RunFile& found : run) {
    take(*found.file, dump, [&] {
      DumpTensor tensor = raw_tensor(*found.file, ElementType::float32);
      tensor.key = found.rest;
      sample_named(dump, found.sample).tensors.push_back(std::move(tensor));
    });
  }
}

}  // namespace quantscope::dumps
