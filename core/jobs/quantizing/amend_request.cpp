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
#include "core/targets/import.h"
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
    if (kind != rounding && kind != last_rounding)
      return search.builder().changed_by(plan.part(kind, kind));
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

/// A few layers may have been fine-tuned, and a remedy encodes the float model's weights anew.
void warn_of_replaced_weights(const quantize::EditablePair& models, const EncodedModel& amended,
                              Remarks& remarks) {
  std::vector<std::string> names;
  for (const quantize::ForeignWeight& foreign : models.foreign_weights) {
    const auto is_replaced = [&](const std::string& name) {
      const Tensor* now = amended.model.graph.constant(name);
      return now && now->rank() > 1 && *now != models.given.model.graph.constants.at(name);
    };
    const quantize::PairedLayer& layer = models.layers[foreign.layer];
    if (std::ranges::any_of(layer.constants, is_replaced)) names.push_back("'" + layer.name + "'");
  }
  if (names.empty()) return;
  remarks.warnings.push_back(std::format(
      "The weights of {} were no rounding of the float model's, which have now replaced them.",
      first_few(names)));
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
           {"--coverage", !request.coverage.empty()},
           {"--weights-only", request.weights_only},
           {"--block-size", request.block_size.has_value()},
           {"--block-form", !request.block_form.empty()},
           {"--accuracy-level", !request.accuracy_level.empty()},
           {"--head", !request.head.empty()},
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

std::unique_ptr<SpeechPair> open_speech(const config::QuantizeRequest& request, const Host& host,
                                        Remarks& remarks) {
  auto speech = SpeechPair::open(request.model, request.amend, request.fusion, host, remarks);
  if (speech && !(request.target.empty() && request.encodings_to_write.empty())) {
    throw InputError(request.target.empty() ? request.encodings_to_write : "--target",
                     "it is for single models, and these are folders", "Leave it out");
  }
  return speech;
}

Model load_quantized(const config::QuantizeRequest& request, const SpeechPair* speech,
                     const Files& files) {
  Model model = speech ? speech->candidate() : load_model(files, request.amend);
  if (form_of(model.graph) == Form::float32) {
    throw InputError(request.amend, "it is not quantized",
                     "Give the float model first, and then the one that was made from it");
  }
  return model;
}

RemedyWords::RemedyWords(const config::QuantizeRequest& request)
    : target_(request.target), words_(request.remedies) {
  if (request.amend.empty()) return;
  for (const std::string& name : request.keep_float) {
    words_.push_back(std::string(quantize::traits_of(quantize::EditKind::to_float).name) + "=" +
                     name);
  }
}

quantize::QuantPlan RemedyWords::plan_for(search::SearchContext& search, bool is_last_part,
                                          Remarks& remarks) {
  std::vector<std::string> own;
  for (const std::string& word : words_) {
    if (!search.allows(quantize::kind_in(word))) {
      throw InputError(
          "--remedy " + word,
          (target_.empty() ? "a speech model's decoder" : target_) + " cannot run the result",
          target_.empty() ? "Leave it out" : "Leave it out, or --target");
    }
    // Parsing refuses a word that no part has taken.
    if (quantize::applies_to(word, search.models()) || (is_last_part && !taken_.contains(word)))
      own.push_back(word);
  }
  quantize::QuantPlan plan = quantize::parse_plan(own, search.models());
  const std::vector<std::string> idle = words_without_effect(own, plan, search);
  for (const std::string& word : own) taken_[word] |= std::ranges::count(idle, word) == 0;
  for (const auto& [word, has_effect] : taken_) {
    if (is_last_part && !has_effect)
      remarks.warnings.push_back(
          std::format("The remedy '{}' changes nothing in this model.", word));
  }
  return plan;
}

EncodedModel amend_parts(
    const search::Deployment& whole, const SampleSet& samples, const Host& host,
    const std::function<EncodedModel(search::SearchContext&, const Model& given, size_t part,
                                     size_t parts)>& amend) {
  const std::vector<search::Deployment> parts = search::editable_parts(whole, samples, host);
  EncodedModel result{whole.quantized};
  for (size_t at = 0; at < parts.size(); ++at) {
    const Model given = at == 0 ? whole.quantized : write_encodings(result.model, result.encodings);
    search::SearchContext search(
        {whole.reference, given, whole.task, whole.target, whole.fusion, nullptr, parts[at].part},
        samples, host);
    result = amend(search, given, at, parts.size());
  }
  return result;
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
  if (models.keeps_own_weights()) {
    remarks.warnings.push_back(quantize::note_on_own_weights(models));
  } else {
    warn_of_replaced_weights(models, amended, remarks);
  }

  const Runtime& runtime = search.host().runtime;
  const targets::Target* target = search.deployment().target;
  keep_loadable(amended, target, runtime, remarks);
  if (const std::optional<bool> branch = search.branch()) {
    // Rescaled weights suit only the ranges and factors of their own branch.
    const bool shares_weights =
        !plan.has_any(quantize::EditKind::equalization) &&
        plan.part(quantize::EditKind::smoothing, quantize::EditKind::gate_factors).empty();
    amended = {merge_branches(given, *branch, amended, shares_weights)};
    remarks.notes.push_back(std::format(
        "The remedies were fitted to the If's {}-branch, which the samples take. The other {}.",
        *branch ? "then" : "else",
        shares_weights ? "got only the new weights that both share" : "is as it was"));
  }
  if (const compare::NestedPair* nested = search.nested())
    amended = {nested->in_whole(write_encodings(std::move(amended.model), amended.encodings))};
  // The target is shown the whole model's layers.
  if (target && search.nested()) amended = targets::decode_for(*target, std::move(amended.model));
  if (!target) refuse_unloadable(write_encodings(amended.model, amended.encodings), given, runtime);
  return amended;
}

}  // namespace quantscope::jobs
