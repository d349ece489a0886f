#include "core/jobs/quantizing/encodings_file.h"

#include <algorithm>
#include <format>

#include "core/base/error.h"
#include "core/base/strings.h"
#include "core/encodings/lifting/decode_model.h"
#include "core/graph/onnx/infer_types.h"
#include "core/graph/onnx/onnx_file.h"
#include "core/passes/simplify.h"
#include "core/run/failures.h"
#include "core/samples/remarks.h"
#include "core/side_files/float_model.h"
#include "core/stats/error_sums.h"

namespace quantscope::jobs {
namespace {

/// Lower is better: the entries that fit no tensor, and then the weights' relative rounding noise.
std::pair<size_t, double> misfit(const side_files::SideEntries& entries,
                                 const targets::Target& target, const Model& model) {
  EncodedModel encoded{model};
  const size_t unknown = side_files::apply_entries(entries, target, encoded).size();
  double noise = 0;
  for (const side_files::SideEntry& entry : entries) {
    const Tensor* exact = model.graph.constant(entry.name);
    if (!exact || !encoded.encodings.tensors.contains(entry.name)) continue;
    const std::span<const float> before = exact->values<float>();
    const std::span<const float> after =
        encoded.model.graph.constants.at(entry.name).values<float>();
    ErrorSums sums;
    for (size_t i = 0; i < before.size(); ++i) sums.add(before[i], after[i]);
    noise += sums.figures().noise_to_signal.value_or(0);
  }
  return {unknown, noise};
}

/// Folding BatchNormalization gives a weight other values under the same name. A file without
/// weights is for a compiler that folds by itself. One with weights may be of either model.
void fold_if_file_expects(const side_files::SideEntries& entries, const targets::Target& target,
                          const Host& host, Model& model) {
  Model folded = model;
  if (blaming(model, "its constants", [&] {
        return passes::simplify(folded, host.runtime);
      }).empty())
    return;
  const bool has_weights = std::ranges::any_of(entries, [&](const side_files::SideEntry& entry) {
    return entry.is_parameter || model.graph.constant(entry.name);
  });
  if (!has_weights || misfit(entries, target, folded) < misfit(entries, target, model))
    model = std::move(folded);
}

}  // namespace

EncodedModel with_encodings_from(const std::string& path, const Model& model,
                                 const targets::Target& target, const Host& host,
                                 Remarks& remarks) {
  const side_files::SideEntries entries = side_files::read_side_file(*host.files.open(path), path);
  EncodedModel result = decode_fully(model);
  const std::vector<std::string> given = tensors_in_order(result.model.graph);
  if (result.encodings.tensors.empty()) fold_if_file_expects(entries, target, host, result.model);
  infer_static_types(result.model);
  const std::vector<std::string> kept = tensors_in_order(result.model.graph);

  std::vector<std::string> unknown = side_files::apply_entries(entries, target, result);
  const auto coded = static_cast<size_t>(std::ranges::count_if(
      entries, [](const side_files::SideEntry& entry) { return entry.encoding.has_value(); }));
  if (unknown.size() >= coded) {
    throw InputError(
        path,
        std::format("none of its encodings fits a tensor of {}{}", file_name(model.path),
                    unknown.empty() ? "" : ": " + first_few(unknown)),
        "Give the model that it was written for");
  }
  remarks.notes.push_back(
      std::format("{} gave {}.", file_name(path), counted(coded - unknown.size(), "encoding")));
  const NameSet folded = [&] {
    NameSet names(given.begin(), given.end());
    for (const std::string& name : kept) names.erase(name);
    return names;
  }();
  std::erase_if(unknown, [&](const std::string& name) { return folded.contains(name); });
  if (!unknown.empty()) {
    remarks.warnings.push_back(std::format("{} has entries that fit no tensor of the model: {}.",
                                           file_name(path), first_few(unknown)));
  }
  std::vector<std::string> in_float;
  for (const side_files::SideEntry& entry : entries) {
    if (!entry.encoding) in_float.push_back(entry.name);
  }
  if (!in_float.empty()) {
    remarks.warnings.push_back(
        std::format("{} has no range, or floats, for these, which stay as they are: {}.",
                    file_name(path), first_few(in_float)));
  }
  return result;
}

std::vector<NamedBytes> side_files_for(const std::string& path, const EncodedModel& encoded,
                                       const Model& given, Remarks& remarks) {
  const std::string name(file_name(path));
  side_files::SideText side_file =
      side_files::write_side_file(encoded, side_files::side_format_for(path));
  prepend(remarks.warnings, side_file.warnings);
  std::vector<NamedBytes> files;
  files.push_back({name, std::move(side_file.text)});
  if (const std::optional<Model> model = side_files::float_model_for(encoded, given)) {
    std::ranges::move(model_files(*model, name + ".onnx"), std::back_inserter(files));
    remarks.warnings.push_back(std::format(
        "Use {0} with the float model {0}.onnx: its scales were chosen for that model's "
        "weights and layers, which are not those of {1}.",
        name, file_name(given.path)));
  }
  return files;
}

}  // namespace quantscope::jobs
