#include "core/passes/steps.h"

#include <algorithm>
#include <cctype>
#include <format>

#include "core/base/strings.h"
#include "core/encodings/form.h"
#include "core/graph/onnx/opset.h"
#include "core/graph/subgraphs.h"
#include "core/passes/bfloat16.h"
#include "core/passes/catalogue.h"

namespace quantscope::passes {
namespace {

constexpr std::string_view kSeeList = "'quantscope transform --list' shows all";

/// The cause and the next step.
std::pair<std::string, std::string> why_no_pass(const std::string& name, bool may_be_template) {
  if (name.starts_with("pytorch_")) {
    return {std::format("'{}' is not an ONNX pass, but one for PyTorch models", name),
            "Run it with Quark, export the model to ONNX, and give that"};
  }
  std::vector<std::string> known;
  for (const Pass& pass : all_passes())
    known.push_back(name.starts_with("onnx") ? pass.full_name() : std::string(pass.name));
  for (const PassTemplate& each : all_templates()) {
    if (may_be_template) known.insert(known.end(), each.names.begin(), each.names.end());
  }
  return {std::format("the pass '{}' is not registered", name),
          std::format("The nearest is '{}'; {}", closest_word(name, known), kSeeList)};
}

/// `options` is null if the pass has none. `where` is to blame for what is missing.
PassStep prepared(const Pass& pass, const ConfigValue* options, const ConfigValue& where) {
  const PassOption main = pass.switch_option();
  const ConfigValue none;
  std::vector<std::string> keys = {std::string(main.name)};
  for (const PassOption& option : pass.other_options) keys.emplace_back(option.name);
  if (options) options->allow_only(keys);

  const ConfigValue* on = options ? options->find(main.name) : nullptr;
  if (!on && !pass.is_on_by_default) {
    throw where.error(
        std::format("{} lacks its option '{}', and would do nothing", pass.full_name(), main.name),
        std::format("Give it, as in '{}: {}', or leave out the pass", main.name, main.example));
  }
  if (on && (on->is_flag() || !pass.main_option) && !on->flag()) {
    return {&pass, [name = std::string(main.name)](const PassContext& context) {
              context.outcome.decline("its option '" + name + "' is false");
            }};
  }
  return {&pass, pass.prepare(options ? *options : none)};
}

/// Whether "key=" starts here.
bool starts_option(std::string_view text) {
  const auto end = std::ranges::find_if_not(
      text, [](unsigned char letter) { return std::isalnum(letter) || letter == '_'; });
  return end != text.begin() && end != text.end() && *end == '=';
}

/// "a=1:b=x,y" as YAML. A value may hold colons and commas, as names of tensors do.
std::string as_yaml(std::string_view options) {
  std::string yaml;
  while (!options.empty()) {
    size_t end = options.find_first_of(":,");
    while (end != std::string_view::npos && !starts_option(options.substr(end + 1)))
      end = options.find_first_of(":,", end + 1);
    const std::string_view option = options.substr(0, end);
    const size_t equals = option.find('=');
    const std::string_view value = trim(option.substr(equals + 1));
    const bool is_bare_list =
        value.find(',') != std::string_view::npos && value.find_first_of("[{\"'") != 0;
    yaml += std::format("{}: {}{}{}\n", option.substr(0, equals), is_bare_list ? "[" : "", value,
                        is_bare_list ? "]" : "");
    options.remove_prefix(end == std::string_view::npos ? options.size() : end + 1);
  }
  return yaml;
}

PassSteps steps_in_word(const std::string& word, const std::string& subject) {
  if (const PassTemplate* named = find_template(word))
    return steps_in(ConfigValue::parse(named->passes, subject));
  const std::string name = word.substr(0, word.find(':'));
  const Pass* pass = find_pass(name);
  if (!pass) {
    if (find_template(name))
      throw InputError(subject, "a template has no options", "Leave them out");
    const auto [cause, next_step] = why_no_pass(name, true);
    throw InputError(subject, cause, next_step);
  }
  const std::string given = word.substr(std::min(word.size(), name.size() + 1));
  if (!given.empty() && !starts_option(given))
    throw InputError(subject, "'" + given + "' is not key=value", "Write it as NAME:key=value");
  std::string yaml = as_yaml(given);
  const PassOption main = pass->switch_option();
  if (!ConfigValue::parse(yaml, subject).find(main.name) && main.example == "true")
    yaml += std::format("{}: true", main.name);
  const ConfigValue options = ConfigValue::parse(yaml, subject);
  return {prepared(*pass, &options, options)};
}

bool is_float_model(const Graph& graph) {
  const auto rounds_to_bfloat16 = [](const Node* node) {
    return casts_to(ElementType::bfloat16, *node);
  };
  const Form form = form_of(graph);
  return (form == Form::float32 || form == Form::float16) &&
         std::ranges::none_of(all_nodes(graph), rounds_to_bfloat16);
}

}  // namespace

PassSteps steps_in(const ConfigValue& passes) {
  if (passes.is_word()) {
    if (const PassTemplate* named = find_template(passes.text()))
      return steps_in(ConfigValue::parse(named->passes, passes.text()));
    throw passes.error("there is no template '" + passes.text() + "'", kSeeList);
  }
  PassSteps steps;
  for (const std::string& name : passes.keys()) {
    const Pass* pass = find_pass(name);
    if (!pass) {
      const auto [cause, next_step] = why_no_pass(name, false);
      throw passes.error(cause, next_step);
    }
    steps.push_back(prepared(*pass, passes.find(name), passes));
  }
  return steps;
}

PassSteps steps_in(std::span<const std::string> words, const std::string& flag) {
  PassSteps steps;
  for (const std::string& word : words)
    std::ranges::move(steps_in_word(word, flag + " " + word), std::back_inserter(steps));
  return steps;
}

void check_stages(const PassSteps& steps, const Model& model) {
  for (const PassStep& step : steps) {
    const Pass& pass = *step.pass;
    if (!pass.needs_quantizers() || !is_float_model(model.graph)) continue;
    throw InputError(
        model.path,
        std::format("it is a float model, and {} is a pass for quantized (Q/DQ) models",
                    pass.full_name()),
        "Quantize it first, or give the pass to 'quantscope quantize' among its "
        "postprocess_passes");
  }
}

NameSet operators_in(const ConfigValue& option) {
  const std::vector<std::string> standard = standard_operators();
  NameSet operators;
  for (const std::string& name : option.texts()) {
    const std::string nearest = closest_word(name, standard);
    if (nearest != name && lower_case(nearest) == lower_case(name))
      throw option.error("there is no operator '" + name + "'", "Write '" + nearest + "'");
    operators.insert(name);
  }
  return operators;
}

}  // namespace quantscope::passes
