#include "core/jobs/amend_request.h"

#include <format>

#include "core/base/error.h"
#include "core/base/strings.h"
#include "core/encodings/form.h"
#include "core/graph/onnx_file.h"
#include "core/targets/target_file.h"

namespace quantscope {

void check_amending(const QuantizeRequest& request, Remarks& remarks) {
  for (const std::string& word : request.remedies) {
    const Treatment treatment = treatment_in(word);
    if (needs_data(treatment) && request.data.data.empty() && !request.random_inputs) {
      throw InputError("--remedy " + word, "it is fitted to samples", "Add --data");
    }
    if (treatment == Treatment::settling &&
        (request.target.empty() || request.target == kStandardTarget)) {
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

Model load_quantized(const QuantizeRequest& request, const Files& files) {
  Model model = load_model(files, request.amend);
  if (form_of(model.graph) == "float32") {
    throw InputError(request.amend, "it is not quantized",
                     "Give the float model first, and then the one that was made from it");
  }
  return model;
}

Amendments amendments_in(const QuantizeRequest& request, const Laboratory& laboratory) {
  std::vector<std::string> words = request.remedies;
  if (!request.amend.empty()) {
    for (const std::string& name : request.keep_float)
      words.push_back(std::string(name_of(Treatment::to_float)) + "=" + name);
  }
  for (const std::string& word : words) {
    if (!laboratory.allows(treatment_in(word))) {
      throw InputError("--remedy " + word, request.target + " cannot run the result",
                       "Leave it out, or --target");
    }
  }
  return parse_amendments(words, laboratory.specimen());
}

void report_on_amended(const Laboratory& laboratory, const EncodedModel& amended,
                       Remarks& remarks) {
  const Specimen& specimen = laboratory.specimen();
  for (const std::string& end : specimen.coded_ends) {
    const auto now = amended.encodings.tensors.find(end);
    if (now != amended.encodings.tensors.end() && now->second == *specimen.encoding(end)) continue;
    remarks.warnings.push_back(std::format(
        "'{}' has another type or scale than before: change the application that uses it.", end));
  }
  if (form_of(laboratory.subject().quantized.graph) == "QOperator") {
    remarks.notes.emplace_back(
        "The QOperator model was written as Q/DQ, which runtimes fuse into the same kernels.");
  }
}

}  // namespace quantscope
