#include "core/jobs/quantizing/amend_request.h"

#include <format>

#include "core/base/error.h"
#include "core/base/strings.h"
#include "core/encodings/form.h"
#include "core/encodings/merged_model.h"
#include "core/encodings/writing/write.h"
#include "core/graph/onnx/onnx_file.h"
#include "core/jobs/quantizing/loadable.h"
#include "core/quantize/algorithms/tune_weights.h"
#include "core/quantize/foreign_weights.h"
#include "core/targets/target_file.h"

namespace quantscope::jobs {
namespace {

/// Each kind of edit is tried by itself, so that another's changes do not count for it.
std::vector<std::string> words_without_effect(std::span<const std::string> words,
                                              const quantize::QuantPlan& plan,
                                              search::SearchContext& search) {
  using enum quantize::EditKind;
  const quantize::EditablePair& models = search.models();
  const GraphIndex index(models.graph());
  const auto changed_by = [&](quantize::EditKind kind) {
    if (kind != rounding && kind != last_rounding) {
      return quantize::changed_layers(models, models.given,
                                      search.builder().draft(plan.part(kind, kind)).encoded);
    }
    // Tuning takes too long to be done twice.
    std::vector<size_t> tunable;
    for (size_t at = 0; at < models.layers.size(); ++at) {
      const std::optional<LinearLayer>& linear = models.layers[at].linear;
      if (linear && quantize::is_tunable(*linear, index, models.given.encodings))
        tunable.push_back(at);
    }
    return tunable;
  };
  std::map<quantize::EditKind, std::vector<size_t>> changed;
  std::vector<std::string> idle;
  for (const std::string& word : words) {
    const quantize::EditKind kind = quantize::kind_in(word);
    if (kind == settling) continue;  // the audit of the result says what the target changes
    if (!changed.contains(kind)) changed[kind] = changed_by(kind);
    const quantize::QuantPlan own = quantize::parse_plan({&word, 1}, models);
    if (std::ranges::none_of(changed[kind], [&](size_t layer) { return own.has(kind, layer); }))
      idle.push_back(word);
  }
  return idle;
}

}  // namespace

void check_amending(const config::QuantizeRequest& request, Remarks& remarks) {
  for (const std::string& word : request.remedies) {
    const quantize::EditKind kind = quantize::kind_in(word);
    if (quantize::traits_of(kind).needs_data && request.data.data.empty() &&
        !request.random_inputs) {
      throw InputError("--remedy " + word, "it is fitted to samples", "Add --data");
    }
    if (kind == quantize::EditKind::settling &&
        (request.target.empty() || request.target == targets::kStandardTarget)) {
      throw InputError("--remedy " + word, "it needs a target", "Add --target");
    }
  }
  if (request.amend.empty()) return;
  std::vector<std::string> idle;
  for (const auto& [flag, is_given] : std::initializer_list<std::pair<const char*, bool>>{
           {"--activations", !request.activations.empty()},
           {"--weights", !request.weights.empty()},
           {"--per-tensor", request.per_tensor},
           {"--symmetric", request.symmetric},
           {"--power-of-two", request.power_of_two},
           {"--method", !request.method.empty()},
           {"--max-percentile", request.percentile.has_value()},
           {"--precision-level", request.precision_level.has_value()},
           {"--finetune-level", request.finetune_level.has_value()},
           {"--truncate", !request.truncate.empty()},
           {"--statistics", !request.statistics.empty()},
           {"--opset", request.opset.has_value()},
           {"--no-simplify", !request.simplify},
           {"custom_setting", !request.regions.empty()}}) {
    if (is_given) idle.emplace_back(flag);
  }
  if (idle.empty()) return;
  remarks.warnings.push_back(std::format("No effect, as {} keeps the scheme that it has: {}.",
                                         file_name(request.amend), join(idle)));
}

Model load_quantized(const config::QuantizeRequest& request, const Files& files) {
  Model model = load_model(files, request.amend);
  if (form_of(model.graph) == Form::float32) {
    throw InputError(request.amend, "it is not quantized",
                     "Give the float model first, and then the one that was made from it");
  }
  return model;
}

quantize::QuantPlan plan_in(const config::QuantizeRequest& request, search::SearchContext& search,
                            Remarks& remarks) {
  std::vector<std::string> words = request.remedies;
  if (!request.amend.empty()) {
    for (const std::string& name : request.keep_float)
      words.push_back(std::string(quantize::traits_of(quantize::EditKind::to_float).name) + "=" +
                      name);
  }
  for (const std::string& word : words) {
    if (!search.allows(quantize::kind_in(word))) {
      throw InputError("--remedy " + word, request.target + " cannot run the result",
                       "Leave it out, or --target");
    }
  }
  quantize::QuantPlan plan = quantize::parse_plan(words, search.models());
  for (const std::string& word : words_without_effect(words, plan, search))
    remarks.warnings.push_back(std::format("The remedy '{}' changes nothing in this model.", word));
  return plan;
}

EncodedModel finish_amended(const search::SearchContext& search, const Model& given,
                            const quantize::QuantPlan& plan, EncodedModel amended,
                            Remarks& remarks) {
  const quantize::EditablePair& models = search.models();
  for (const std::string& end : models.coded_ends) {
    const auto now = amended.encodings.tensors.find(end);
    if (now != amended.encodings.tensors.end() && now->second == *models.encoding(end)) continue;
    remarks.warnings.push_back(std::format(
        "'{}' has another type or scale than before: change the application that uses it.", end));
  }
  if (form_of(search.deployment().quantized.graph) == Form::qoperator) {
    remarks.notes.emplace_back(
        "The QOperator model was written as Q/DQ, which runtimes fuse into the same kernels.");
  }
  if (models.keeps_own_weights()) remarks.warnings.push_back(quantize::note_on_own_weights(models));

  const Runtime& runtime = search.host().runtime;
  const targets::Target* target = search.deployment().target;
  keep_loadable(amended, target, runtime, remarks);
  if (const std::optional<bool> branch = search.branch()) {
    // Equalized weights suit only the ranges of their own branch.
    const bool shares_weights = !plan.has_any(quantize::EditKind::equalization);
    amended = {merge_branches(given, *branch, amended, shares_weights)};
    remarks.notes.push_back(std::format(
        "The remedies were fitted to the If's {}-branch, which the samples take. The other {}.",
        *branch ? "then" : "else",
        shares_weights ? "got only the new weights that both share" : "is as it was"));
  }
  if (!target) refuse_unloadable(write_encodings(amended.model, amended.encodings), given, runtime);
  return amended;
}

}  // namespace quantscope::jobs
