#include "core/jobs/intake/om_model.h"

#include <algorithm>
#include <map>

#include "core/base/error.h"
#include "core/base/strings.h"
#include "core/io/limits.h"
#include "core/io/text.h"
#include "core/jobs/json_text.h"

namespace quantscope::jobs {
namespace {

using Dynamic = OmModel::Dynamic;

/// ATC leaves out whatever has its default value.
template <typename T>
T attribute(const Json& owner, std::string_view key, const char* kind) {
  if (!owner.contains("attr")) return {};
  for (const Json& entry : owner["attr"]) {
    if (entry.at("key") == key && entry.at("value").is_object()) {
      return entry["value"].value(kind, T());
    }
  }
  return {};
}

/// From "DT_FLOAT16".
ElementType type_named(const std::string& name) {
  if (name == "DT_FLOAT") return ElementType::float32;
  if (name == "DT_DOUBLE") return ElementType::float64;
  const ElementType type =
      element_type_named(name.starts_with("DT_") ? lower_case(name.substr(3)) : "");
  if (is_numeric(type) && bits_of(type) >= 8) return type;
  throw InputError(name, "an input of the .om model has this type, which cannot be fed",
                   "Dump the model yourself, and compare against the dump");
}

InputSpec input_of(const Json& op) {
  const Json& tensor = op.at("output_desc").at(0);
  InputSpec input{.name = op.at("name"),
                  .type = type_named(tensor.value("dtype", "DT_FLOAT")),
                  .shape = tensor.value("shape", Json::object()).value("dim", Shape())};
  constexpr int64_t kAnyRank = -2;
  if (input.shape == Shape{kAnyRank}) input.shape.reset();
  return input;
}

Dynamic dynamic_of(const std::string& command, const std::vector<InputSpec>& inputs) {
  const auto has = [&](std::string_view flag) { return command.find(flag) != std::string::npos; };
  if (has("--dynamic_batch_size")) return Dynamic::batch;
  if (has("--dynamic_image_size")) return Dynamic::image_size;
  if (has("--dynamic_dims")) return Dynamic::listed_sizes;
  const bool has_open_size = std::ranges::any_of(inputs, [](const InputSpec& input) {
    return !input.shape || std::ranges::count(*input.shape, kDynamic) > 0;
  });
  return has_open_size || has("--input_shape_range") ? Dynamic::shapes : Dynamic::nothing;
}

OmModel model_of(const Json& root) {
  OmModel model{.names = {root.at("name")}};
  for (const Json& graph : root.at("graph")) {
    model.names.push_back(graph.at("name"));
    model.has_aipp |= std::ranges::any_of(
        graph.at("op"), [](const Json& op) { return op.value("type", "") == "Aipp"; });
  }
  std::multimap<int64_t, InputSpec> inputs;
  for (const Json& op : root["graph"].at(0)["op"]) {
    const std::string type = op.value("type", "");
    // The runner itself feeds the input that selects among a dynamic model's sizes.
    if (type == "Data" && !op.value("name", "").ends_with("ascend_mbatch_shape_data")) {
      inputs.emplace(attribute<int64_t>(op, "index", "i"), input_of(op));
    }
    if (type != "NetOutput") continue;
    model.outputs += std::ranges::count_if(
        op.at("input"), [](const Json& edge) { return !edge.get<std::string>().ends_with(":-1"); });
  }
  for (auto& [index, input] : inputs) model.inputs.push_back(std::move(input));
  model.dynamic = dynamic_of(attribute<std::string>(root, "atc_cmdline", "s"), model.inputs);
  if (model.dynamic == Dynamic::nothing || model.dynamic == Dynamic::shapes) return model;
  // Such a model declares the largest of the sizes that it takes.
  for (InputSpec& input : model.inputs) {
    if (input.shape) std::ranges::fill(*input.shape, kDynamic);
  }
  return model;
}

}  // namespace

bool is_om_model(const Files& files, const std::string& path) {
  return files.kind(path) == PathKind::file &&
         (extension(path) == ".om" || read_some(*files.open(path), 0, 4) == "IMOD");
}

OmModel read_om_model(const Files& files, const std::string& json_path) {
  try {
    return model_of(
        Json::parse(limited_json(read_text(*files.open(json_path), json_path), json_path)));
  } catch (const Json::exception&) {
    throw InputError(json_path, "it is not the JSON of an .om model",
                     "Check that ATC is of the version that compiled the model");
  }
}

std::string dump_configuration(const OmModel& model, const std::string& folder) {
  Json models = Json::array();
  for (const std::string& name : model.names) models.push_back({{"model_name", name}});
  const Json dump = {{"dump_list", models}, {"dump_path", folder}, {"dump_mode", "all"}};
  return Json{{"dump", dump}}.dump(2, ' ', /*ensure_ascii=*/false, Json::error_handler_t::replace);
}

}  // namespace quantscope::jobs
