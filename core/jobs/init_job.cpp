#include "core/jobs/init_job.h"

#include <format>

#include "core/base/strings.h"
#include "core/config/quantize_flags.h"
#include "core/graph/onnx/onnx_file.h"
#include "core/graph/onnx/opset.h"
#include "core/graph/operators.h"
#include "core/jobs/input_files.h"
#include "core/jobs/json_text.h"
#include "core/jobs/model_summary.h"
#include "core/jobs/normalization/evidence.h"
#include "core/report/formats/markdown.h"
#include "core/samples/given_data.h"
#include "core/samples/images/image_layout.h"
#include "core/tensor/npy.h"

namespace quantscope::jobs {
namespace {

constexpr std::string_view kConfigFile = "xslim_config.json";

/// One input of the model, and what the project assumes of it.
struct ProjectInput {
  const InputSpec* spec;
  Shape shape;  ///< with every size settled
  bool is_image;
  bool is_token;
  std::string list;
  std::vector<std::string> files;
  std::optional<NamedBytes> numbers;  ///< those of --data, as the one file of its list
  std::optional<NormalizationEvidence> normalization;
  std::optional<FramingEvidence> framing;
};

bool has_lists(const config::InitRequest& request) {
  return request.mode == "int8" || !request.data.empty();
}

/// Image inputs get random values, as their size follows from the config and not from a file.
TensorMap first_sample(const Files& files, const std::vector<InputSpec>& specs,
                       const GivenByInput& given) {
  DataOptions options;
  for (const auto& [input, data] : given) {
    if (data.has_images()) continue;
    options.data.push_back(input->name + "=" +
                           (data.files.empty() ? data.numbers : data.files[0].path));
  }
  return open_inputs(files, specs, options)->load(0).inputs;
}

std::string as_file_name(std::string_view name) {
  std::string plain;
  bool in_gap = false;
  for (const char letter : name) {
    const char lower = lower_case({&letter, 1}).front();
    const bool fits = (lower >= 'a' && lower <= 'z') || (lower >= '0' && lower <= '9') ||
                      std::string_view("._-").find(letter) != std::string_view::npos;
    if (fits || !in_gap) plain += fits ? letter : '_';
    in_gap = !fits;
  }
  const size_t first = plain.find_first_not_of("._");
  if (first == std::string::npos) return "input";
  return plain.substr(first, plain.find_last_not_of("._") + 1 - first);
}

bool looks_like_tokens(const InputSpec& input, size_t rank) {
  const std::string name = lower_case(input.name);
  const auto is_in_name = [&](const char* word) { return name.find(word) != std::string::npos; };
  return is_integer(input.type) || rank == 2 || rank == 3 ||
         std::ranges::any_of(
             std::initializer_list<const char*>{"token", "mask", "segment", "input_ids",
                                                "attention", "position"},
             is_in_name);
}

std::vector<ProjectInput> project_inputs(const config::InitRequest& request, const Files& files,
                                         const std::vector<InputSpec>& specs) {
  Remarks unheard;
  const GivenByInput given = find_given_data(files, specs, request.data, unheard);
  const TensorMap sample = first_sample(files, specs, given);
  std::vector<ProjectInput> inputs;
  NameSet lists;
  for (const InputSpec& spec : specs) {
    const Shape& shape = sample.at(spec.name).shape();
    ProjectInput input{&spec, shape, shape.size() == 4 && is_float(spec.type) && image_layout(spec),
                       looks_like_tokens(spec, shape.size())};
    std::string stem = as_file_name(spec.name);
    while (!lists.insert(lower_case(stem)).second) stem += "_2";
    input.list = join_path(kListFolder, stem + "_list.txt");
    if (const auto data = given.find(&spec); data != given.end()) {
      input.is_image = data->second.has_images();
      for (const DataFile& file : data->second.files)
        input.files.push_back(join_path(request.current_folder, file.path));
      if (input.files.empty()) {
        input.files = {stem + ".npy"};
        input.numbers = {join_path(kListFolder, input.files[0]), write_npy(sample.at(spec.name))};
      }
    }
    inputs.push_back(std::move(input));
  }
  return inputs;
}

/// A config without a mean and a deviation means the pixels as they are stored, so they cannot be
/// left open.
NormalizationEvidence normalization_of(const InputSpec& input, const Model& model,
                                       const config::InitRequest& request, const Files& files) {
  constexpr std::string_view kHowToSayIt =
      "Add --normalize imagenet|unit|signed|none, or give arrays with --data";
  if (!request.normalize.empty()) {
    if (const ImageNormalization* named = normalization_named(request.normalize)) return {*named};
    throw InputError("--normalize " + request.normalize, "there is no such normalization",
                     kHowToSayIt);
  }
  if (auto found = built_in_normalization(model, input)) return *found;
  if (auto found = declared_normalization(model, files)) return *found;
  throw InputError(request.model,
                   std::format("nothing shows how the images for '{}' are normalized", input.name),
                   kHowToSayIt);
}

/// --normalize is the way around a malformed config, which has stopped the job by now without it.
std::optional<FramingEvidence> framing_of(const Model& model, const Files& files) {
  try {
    return declared_framing(model, files);
  } catch (const InputError&) {
    return std::nullopt;
  }
}

Json image_parameters(const InputSpec& input, const NormalizationEvidence& found) {
  const bool is_grey = image_layout(input).value_or(ImageLayout{}).channels == 1;
  ImageNormalization how = is_grey ? found.normalization.for_grey() : found.normalization;
  Json entry;
  if (!is_grey) {
    entry["color_format"] = how.is_bgr ? "bgr" : "rgb";
    for (std::vector<double>* values : {&how.mean, &how.std})
      values->resize(3, double{values->front()});
  }
  entry.update({{"mean_value", how.mean}, {"std_value", how.std}});
  return entry;
}

Json input_parameters(const ProjectInput& input, const config::InitRequest& request) {
  Json entry = {{"input_name", input.spec->name}};
  // Arrays bring their own sizes.
  if (!input.shape.empty() && (input.is_image || input.files.empty()))
    entry["input_shape"] = input.shape;
  entry["dtype"] = name_of(input.spec->type);
  entry["file_type"] = input.is_image ? "img" : "npy";
  if (input.normalization) entry.update(image_parameters(*input.spec, *input.normalization));
  if (input.framing && input.framing->preprocess.starts_with("crop"))
    entry["preprocess_file"] = "PT_IMAGENET";
  entry["data_list_path"] = join_path(request.folder, input.list);
  return entry;
}

Json config_of(const config::InitRequest& request, const std::vector<ProjectInput>& inputs) {
  Json config = {{"model_parameters",
                  {{"onnx_model", request.model},
                   {"output_prefix", as_file_name(file_stem(request.model)) + ".q"},
                   {"working_dir", join_path(request.folder, kOutputFolder)}}}};
  Json levels = {
      {"precision_level", request.mode == "dynq" ? config::kDynamicLevel : config::kFloat16Level}};
  if (has_lists(request)) {
    const bool has_images = std::ranges::any_of(inputs, &ProjectInput::is_image);
    Json entries = Json::array();
    for (const ProjectInput& input : inputs) entries.push_back(input_parameters(input, request));
    config["calibration_parameters"] = {{"calibration_step", has_images ? 200 : 100},
                                        {"calibration_device", "cpu"},
                                        {"calibration_type", "default"},
                                        {"input_parameters", entries}};
  }
  if (request.mode == "int8") {
    const bool has_tokens =
        std::ranges::any_of(inputs, [](auto& input) { return input.is_token && !input.is_image; });
    levels = {{"precision_level", has_tokens ? 1 : 0}, {"finetune_level", has_tokens ? 2 : 1}};
  }
  levels["analysis_enable"] = true;
  config["quantization_parameters"] = levels;
  return config;
}

std::string_view kind_of(const ProjectInput& input) {
  if (input.is_image) return "image";
  return input.is_token ? "sequence" : "array";
}

Json profile_of(const Model& model, const std::vector<ProjectInput>& inputs) {
  Json profile = {{"model", model.path}, {"opset", opset_of(model)}};
  for (const ProjectInput& input : inputs) {
    profile["inputs"].push_back(
        {{"name", input.spec->name},
         {"dtype", name_of(input.spec->type)},
         {"declared_shape", input.spec->shape ? Json(*input.spec->shape) : Json()},
         {"shape", input.shape},
         {"kind", kind_of(input)}});
  }
  profile["outputs"] = model.graph.outputs;
  ByName<size_t> operators;
  for_each_graph(model.graph, [&](const Graph& graph) {
    for (const Node& node : graph.nodes) ++operators[node.op_type];
  });
  profile["operators"] = operators;
  return profile;
}

std::string readme_of(const config::InitRequest& request, const std::vector<ProjectInput>& inputs) {
  using enum report::outline::Content;
  report::outline::Section table{
      .title = "Inputs",
      .columns = {{"Name", name}, {"Type", words}, {"Shape", words}, {"Taken for", words}}};
  report::outline::Section steps{.title = "Next steps"};
  for (const ProjectInput& input : inputs) {
    table.add_row({{input.spec->name},
                   {std::string(name_of(input.spec->type))},
                   {describe(input.shape)},
                   {std::string(kind_of(input))}});
    if (input.framing) {
      steps.items.push_back(std::format(
          "For '{}', {} asks for --preprocess {}. The config has the nearest that XSlim knows.",
          input.spec->name, input.framing->source, input.framing->preprocess));
    }
    if (has_lists(request) && input.files.empty()) {
      steps.items.push_back(std::format(
          "List 100 or more {} files in {}. {}", input.is_image ? "image" : "npy", input.list,
          request.mode == "int8" ? "For a trial without them, run demo.sh --random-inputs."
                                 : "Until then, the input gets random values."));
    }
  }
  if (has_lists(request) && std::ranges::any_of(inputs, &ProjectInput::is_image)) {
    steps.items.push_back(
        std::format("In {}, check that input_shape, color_format and preprocess_file are as the "
                    "model was trained.",
                    kConfigFile));
  }
  steps.items.push_back(std::format("Run {}, and open the HTML report in the folder {}.",
                                    kDemoScript, kOutputFolder));
  const std::vector<report::outline::Section> sections = {
      {.title = "Model", .items = {"File: " + request.model, "Mode: " + request.mode}},
      table,
      {.title = "Files",
       .items = {std::format("{}: the settings, which XSlim reads too", kConfigFile),
                 "model_profile.json: the model's inputs, outputs and operators",
                 std::format("{} and demo.py: run the config, from a shell and from Python",
                             kDemoScript)}},
      steps};
  return report::markdown_report(std::format("a project for {}", file_name(request.model)),
                                 sections);
}

std::string text_of(const Json& json) {
  return json.dump(4, ' ', false, Json::error_handler_t::replace) + "\n";
}

std::string shell_demo(const config::InitRequest& request) {
  std::string quoted;
  for (const char letter : request.program)
    quoted += letter == '\'' ? R"('\'')" : std::string(1, letter);
  return std::format(R"sh(#!/bin/sh
# Quantizes the model. Further flags go to quantscope.
program=$(command -v quantscope) || program='{}'
exec "$program" quantize -c "$(dirname "$0")/{}" "$@"
)sh",
                     quoted, kConfigFile);
}

std::string python_demo() {
  return std::format(R"py("""Quantizes the model, and prints how near its outputs stay."""

import json
import subprocess
from pathlib import Path

script = Path(__file__).resolve().with_name("{}")
done = subprocess.run([script, "--json"], stdout=subprocess.PIPE, check=True)
analysis = json.loads(done.stdout)
print(analysis["verdict"]["summary"], *analysis["warnings"], sep="\n")
)py",
                     kDemoScript);
}

}  // namespace

std::vector<NamedBytes> run_init(const config::InitRequest& request, const Files& files) {
  if (!is_one_of(request.mode, {"int8", "dynq", "fp16"})) {
    throw InputError("--mode " + request.mode, "there is no such mode", "Use int8, dynq or fp16");
  }
  const Model model = load_model(files, request.model);
  refuse_quantized(model);
  const std::vector<InputSpec> specs = inputs_of(model);
  if (specs.empty())
    throw InputError(request.model, "it has no inputs", "Give a model that takes data");
  std::vector<ProjectInput> inputs = project_inputs(request, files, specs);
  for (ProjectInput& input : inputs) {
    if (!input.is_image || !has_lists(request)) continue;
    input.normalization = normalization_of(*input.spec, model, request, files);
    input.framing = framing_of(model, files);
  }
  const auto is_normalized = [](const ProjectInput& each) {
    return each.normalization.has_value();
  };
  if (!request.normalize.empty() && std::ranges::none_of(inputs, is_normalized))
    throw InputError("--normalize", "the project reads no images", "Leave it out");

  std::vector<NamedBytes> project = {
      {std::string(kConfigFile), text_of(config_of(request, inputs))},
      {"model_profile.json", text_of(profile_of(model, inputs))},
      {std::string(kDemoScript), shell_demo(request)},
      {"demo.py", python_demo()},
      {"README.md", readme_of(request, inputs)}};
  for (const ProjectInput& input : inputs) {
    if (!has_lists(request)) break;
    if (input.numbers) project.push_back(*input.numbers);
    project.push_back(
        {input.list, input.files.empty()
                         ? "# Replace this line with the paths of the samples, one on each line.\n"
                         : join(input.files, "\n") + "\n"});
  }
  return project;
}

std::string to_json(const std::vector<NamedBytes>& project) {
  Json names = Json::array();
  for (const NamedBytes& file : project) names.push_back(file.name);
  return json_text({{"files", names}});
}

}  // namespace quantscope::jobs
