#include "core/config/pass_config.h"

#include <algorithm>
#include <format>

#include "core/base/strings.h"
#include "core/io/saved_path.h"
#include "core/io/text.h"
#include "core/passes/catalogue.h"

namespace quantscope::config {
namespace {

using Keys = std::vector<std::string>;

ConfigValue parse_pass_config(const std::string& config, const Files& files) {
  if (trim(config).starts_with('{') && files.kind(config) == PathKind::missing)
    return ConfigValue::parse(config, "the config");
  return ConfigValue::parse(read_config(*files.open(config), config), config);
}

std::string input_model_in(const ConfigValue& root, Remarks& remarks) {
  const ConfigValue* explicit_form = root.find("input_model_config");
  if (!explicit_form) return root.at("input_model_path").text();
  if (root.find("input_model_path"))
    remarks.warnings.emplace_back("input_model_path has no effect beside input_model_config.");
  const ConfigValue& type = explicit_form->at("model_type");
  if (lower_case(type.text()) != "onnx") {
    throw type.error("'" + type.text() + "' is not onnx, and only ONNX models are transformed",
                     "Export the model to ONNX, and write 'model_type: onnx'");
  }
  explicit_form->allow_only(Keys{"model_type", "input_model_path"});
  return explicit_form->at("input_model_path").text();
}

/// ShapeShifter takes any key here, and people keep their anchors under some.
void warn_of_idle_keys(const ConfigValue& root, Remarks& remarks) {
  const Keys used = {"input_model_path", "input_model_config", "passes", "output_model_path"};
  for (const std::string& key : root.keys()) {
    if (key == "engine") {
      remarks.notes.emplace_back("The config's engine has no effect, as in ShapeShifter.");
    } else if (std::ranges::count(kPassKeys, key) > 0) {
      remarks.warnings.push_back(key +
                                 " has no effect here: it is for 'quantscope quantize --passes'.");
    } else if (std::ranges::count(used, key) == 0) {
      remarks.warnings.push_back(
          std::format("The config's key '{}' has no effect. The nearest is '{}'.", key,
                      closest_word(key, used)));
    }
  }
}

void append_steps(passes::PassSteps& steps, passes::PassSteps more) {
  std::ranges::move(more, std::back_inserter(steps));
}

QuantizerPasses passes_in(const ConfigValue& root) {
  Keys keys(kPassKeys.begin(), kPassKeys.end());
  keys.emplace_back("passes");
  root.allow_only(keys);
  if (root.find("passes") && root.find("preprocess_passes"))
    throw root.at("passes").error("preprocess_passes is given too", "Keep one of them");
  QuantizerPasses passes;
  for (const std::string& key : root.keys()) {
    const ConfigValue* value = root.find(key);
    if (!value) continue;
    if (key == "preprocessed_model_path") {
      passes.preprocessed_model = value->text();
    } else {
      (key == "postprocess_passes" ? passes.after : passes.before) = passes::steps_in(*value);
    }
  }
  return passes;
}

}  // namespace

TransformPlan read_transform_config(const std::string& config, const Files& files) {
  const ConfigValue root = parse_pass_config(config, files);
  if (!root.is_map()) {
    throw root.error("it is not a ShapeShifter config",
                     "Give it the keys input_model_path, passes and output_model_path");
  }
  if (std::ranges::count(root.keys(), "passes") == 0) {
    const bool is_for_quantize =
        std::ranges::find_first_of(root.keys(), kPassKeys) != root.keys().end();
    throw root.error("'passes' is missing among its keys " + join(root.keys()),
                     is_for_quantize ? "Give this file to 'quantscope quantize --passes'"
                                     : "Add it, with a line for each pass");
  }
  TransformPlan plan;
  if (const ConfigValue* passes = root.find("passes")) plan.steps = passes::steps_in(*passes);
  if (plan.steps.empty()) plan.remarks.warnings.emplace_back("The config names no pass.");
  plan.model = saved_path(input_model_in(root, plan.remarks), files);
  if (const ConfigValue* output = root.find("output_model_path"))
    plan.output = saved_path(output->text(), files);
  warn_of_idle_keys(root, plan.remarks);
  return plan;
}

QuantizerPasses read_quantizer_passes(const QuantizeRequest& request, const Files& files) {
  const std::string& source = request.passes;
  QuantizerPasses passes;
  if (!request.passes_text.empty()) {
    passes = passes_in(ConfigValue::parse(request.passes_text, source));
  } else if (passes::find_template(source)) {
    passes.before = passes::steps_in(Keys{source}, "--passes");
  } else if (!source.empty()) {
    if (source.find_first_of("./{") == std::string::npos &&
        files.kind(source) == PathKind::missing) {
      throw InputError("--passes " + source, "there is no such template or file",
                       "'quantscope transform --list' shows the templates");
    }
    passes = passes_in(parse_pass_config(source, files));
  }
  passes.preprocessed_model = saved_path(passes.preprocessed_model, files);
  append_steps(passes.before, passes::steps_in(request.preprocess_passes, "--preprocess-pass"));
  append_steps(passes.after, passes::steps_in(request.postprocess_passes, "--postprocess-pass"));
  if (!passes.preprocessed_model.empty() && passes.before.empty())
    throw InputError(source, "it has preprocessed_model_path, but no preprocess_passes",
                     "Add some");
  if (!passes.before.empty() && !request.amend.empty()) {
    throw InputError("--amend", "it starts from a quantized model, which is past preprocessing",
                     "Leave out the preprocess passes");
  }
  return passes;
}

}  // namespace quantscope::config
