#include "core/jobs/own_config.h"

#include "core/io/saved_path.h"

namespace quantscope::jobs {
namespace {

void for_each_setting(QuantizeRequest& request, auto visit) {
  visit("amend", request.amend);
  visit("remedies", request.remedies);
  visit("set_aside", request.set_aside);
  visit("target", request.target);
  visit("activations", request.activations);
  visit("weights", request.weights);
  visit("per_tensor", request.per_tensor);
  visit("symmetric", request.symmetric);
  visit("power_of_two", request.power_of_two);
  visit("fusion", request.fusion);
  visit("random_inputs", request.random_inputs);
  DataOptions& data = request.data;
  visit("data", data.data);
  visit("preprocess", data.preprocess);
  visit("normalize", data.normalize);
  visit("mean", data.mean);
  visit("std", data.std);
  visit("color", data.color);
  visit("input_shape", data.input_shape);
  visit("labels", data.labels);
  visit("samples", data.samples);
  visit("seed", data.seed);
}

bool names_files(std::string_view key) {
  return key == "amend" || key == "target" || key == "data" || key == "labels";
}

}  // namespace

std::vector<std::string> own_keys() {
  std::vector<std::string> keys;
  QuantizeRequest any;
  for_each_setting(any, [&](const char* key, const auto& /*setting*/) { keys.emplace_back(key); });
  return keys;
}

void read_own_parameters(const ConfigValue& section, const Files& files, QuantizeRequest& request) {
  for_each_setting(request, [&]<typename T>(const char* key, T& setting) {
    if (setting != T()) return;
    if constexpr (std::is_same_v<T, std::string>) {
      setting = section.text(key).value_or("");
      if (names_files(key)) setting = saved_path(setting, files);
    } else if constexpr (std::is_same_v<T, bool>) {
      setting = section.flag(key).value_or(false);
    } else if constexpr (std::is_same_v<T, std::vector<std::string>>) {
      for (const std::string& text : section.texts(key))
        setting.push_back(names_files(key) ? saved_path(text, files) : text);
    } else {
      setting = section.integer(key, std::is_same_v<T, std::optional<uint64_t>> ? 0 : 1);
    }
  });
}

nlohmann::json own_parameters_of(QuantizeRequest request) {
  nlohmann::json section = nlohmann::json::object();
  for_each_setting(request, [&]<typename T>(const char* key, const T& setting) {
    if (setting == T()) return;
    if constexpr (requires { *setting; }) {
      section[key] = *setting;
    } else {
      section[key] = setting;
    }
  });
  return section;
}

}  // namespace quantscope::jobs
