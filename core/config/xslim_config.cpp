#include "core/config/xslim_config.h"

#include "core/config/own_config.h"
#include "core/config/quantize_flags.h"
#include "core/config/xslim_inputs.h"
#include "core/io/saved_path.h"
#include "core/io/text.h"

namespace quantscope::config {
namespace {

using Keys = std::vector<std::string>;

const std::map<std::string, Keys>& keys_by_section() {
  static const std::map<std::string, Keys> kKeys = {
      {"model_parameters", {"onnx_model", "output_prefix", "working_dir", "skip_onnxsim", "opset"}},
      {"calibration_parameters",
       {"calibration_step", "calibration_batch_size", "calibration_device", "calibration_type",
        "input_parameters", "input_parametres"}},
      {"quantization_parameters",
       {"precision_level", "finetune_level", "max_percentile", "analysis_enable", "custom_setting",
        "truncate_var_names", "ignore_op_types", "ignore_op_names"}},
      {kOwnSection, own_keys()}};
  return kKeys;
}

ConfigValue parse_config(const std::string& text, const std::string& path) {
  Keys sections(kPassKeys.begin(), kPassKeys.end());
  ConfigValue::Homes homes;
  for (const std::string& key : sections) homes[key] = "the top level";
  for (const auto& [name, keys] : keys_by_section()) {
    sections.push_back(name);
    for (const std::string& key : keys) homes[key] = name;
  }
  return ConfigValue::parse(text, path, sections, std::move(homes));
}

ConfigValue section(const ConfigValue& root, const std::string& name) {
  return root.object(name, keys_by_section().at(name));
}

/// Our word for it, or empty.
std::string method_in(const ConfigValue& object) {
  const std::string method = object
                                 .choice("calibration_type", {"default", "minmax", "percentile",
                                                              "kl", "mse", "auto", "xslim"})
                                 .value_or("");
  return method == "default" || method == "xslim" ? "auto" : method;
}

template <typename T>
void fill(std::optional<T>& setting, const std::optional<T>& from_file) {
  if (!setting) setting = from_file;
}

void append(std::vector<std::string>& words, const std::vector<std::string>& more) {
  words.insert(words.end(), more.begin(), more.end());
}

void read_model_parameters(const ConfigValue& root, const Files& files, XslimConfig& config) {
  const ConfigValue model = section(root, "model_parameters");
  QuantizeRequest& request = config.request;
  const std::string path = model.text("onnx_model").value_or("");
  if (request.model.empty()) request.model = saved_path(path, files);
  if (request.model.empty())
    throw model.error("onnx_model", "it is missing", "Name the model there, or with -i");
  config.output_folder = saved_path(
      model.text("working_dir").value_or(std::string(parent_folder(request.model))), files);
  config.output_prefix = model.text("output_prefix").value_or("");
  request.simplify &= !model.flag("skip_onnxsim").value_or(false);
  fill(request.opset, model.integer("opset", 1));
}

void read_quantization_parameters(const ConfigValue& root, QuantizeRequest& request) {
  const ConfigValue quantization = section(root, "quantization_parameters");
  fill(request.precision_level, quantization.integer("precision_level", 0));
  fill(request.finetune_level, quantization.integer("finetune_level", 0));
  fill(request.percentile, quantization.number("max_percentile"));
  request.analyse &= quantization.flag("analysis_enable").value_or(true);
  append(request.truncate, quantization.texts("truncate_var_names"));
  append(request.keep_float, quantization.texts("ignore_op_types"));
  append(request.keep_float, quantization.texts("ignore_op_names"));
  for (const ConfigValue& region :
       quantization.objects("custom_setting", {"input_names", "output_names", "precision_level",
                                               "calibration_type", "max_percentile"})) {
    request.regions.push_back({region.texts("input_names"), region.texts("output_names"),
                               region.integer("precision_level", 0), method_in(region),
                               region.number("max_percentile")});
  }
}

void read_passes(const ConfigValue& root, const std::string& path, QuantizeRequest& request) {
  nlohmann::ordered_json passes;
  for (const std::string_view key : kPassKeys) {
    if (root.has(key)) passes[key] = nlohmann::ordered_json::parse(root.at(key).json());
  }
  if (passes.empty() || !request.passes.empty()) return;
  request.passes = path;
  request.passes_text = passes.dump();
}

}  // namespace

XslimConfig read_xslim_config(const Files& files, const std::string& path, QuantizeRequest flags) {
  const std::string text = read_config(*files.open(path), path);
  const ConfigValue root = parse_config(text, path);
  XslimConfig config{std::move(flags)};
  QuantizeRequest& request = config.request;
  request.is_from_config = true;
  const bool has_data_flag = !request.data.data.empty();
  read_own_parameters(section(root, kOwnSection), files, request);
  read_passes(root, path, request);
  read_model_parameters(root, files, config);
  read_quantization_parameters(root, request);

  const ConfigValue calibration = section(root, "calibration_parameters");
  const std::string method = method_in(calibration);
  if (request.method.empty()) request.method = method;
  if (calibration.choice("calibration_device", {"cpu", "cuda"}) == "cuda") {
    request.remarks.notes.emplace_back(
        "calibration_device is cuda, but Quantscope calibrates on the CPU or on --provider.");
  }
  read_xslim_inputs(files, calibration, config);
  request.data.is_from_config = !has_data_flag && !request.data.data.empty();
  return config;
}

std::string write_config(const QuantizeRequest& request) {
  nlohmann::ordered_json root;
  const auto put = [&](bool is_set, const char* section, const char* key, const auto& value) {
    if (is_set) root[section][key] = value;
  };
  put(true, "model_parameters", "onnx_model", request.model);
  put(!request.simplify, "model_parameters", "skip_onnxsim", true);
  put(request.opset.has_value(), "model_parameters", "opset", request.opset.value_or(0));
  put(request.most_samples.has_value(), "calibration_parameters", "calibration_step",
      request.most_samples.value_or(0));
  put(!request.method.empty(), "calibration_parameters", "calibration_type", request.method);
  const char* quantization = "quantization_parameters";
  put(request.precision_level.has_value(), quantization, "precision_level",
      request.precision_level.value_or(0));
  put(request.finetune_level.has_value(), quantization, "finetune_level",
      request.finetune_level.value_or(0));
  put(request.percentile.has_value(), quantization, "max_percentile",
      request.percentile.value_or(0));
  put(!request.truncate.empty(), quantization, "truncate_var_names", request.truncate);
  put(!request.keep_float.empty(), quantization, "ignore_op_names", request.keep_float);
  root[kOwnSection] = own_parameters_of(with_defaults_named(request));
  return root.dump(2, ' ', false, nlohmann::json::error_handler_t::replace) + "\n";
}

}  // namespace quantscope::config
