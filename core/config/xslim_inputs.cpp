#include "core/config/xslim_inputs.h"

#include <nlohmann/json.hpp>

#include <format>

#include "core/base/strings.h"
#include "core/config/model_inputs.h"
#include "core/config/quantize_flags.h"
#include "core/io/archives/zips_as_folders.h"
#include "core/io/saved_path.h"
#include "core/io/text.h"
#include "core/samples/arrays/raw_files.h"
#include "core/samples/arrays/raw_type.h"
#include "core/samples/data_file.h"
#include "core/samples/file_list.h"
#include "core/samples/given_data.h"
#include "core/samples/images/image_layout.h"

namespace quantscope::config {
namespace {

constexpr int64_t kDefaultSteps = 500;

template <typename T>
std::string listed(const std::vector<T>& values) {
  std::vector<std::string> texts;
  for (const T value : values) texts.push_back(std::format("{}", value));
  return join(texts, ",");
}

/// One entry of `input_parameters`.
class InputReader {
 public:
  /// `given` is what --data has for the input, if anything.
  InputReader(const Files& files, const ConfigValue& entry, const InputSpec& input,
              const GivenData* given, XslimConfig& config)
      : files_(files),
        entry_(entry),
        input_(input),
        given_(given),
        config_(config),
        request_(config.request) {}

  /// Returns the size of its batch.
  int64_t read(int64_t batch, int64_t steps) {
    const Shape shape = read_shape();
    const std::string type = entry_.choice("file_type", {"img", "npy", "raw"}).value_or("img");
    if (batch == 1 && type == "img" && shape.size() > 1) batch = shape[0];
    if (const auto dtype = entry_.text("dtype"); dtype && *dtype != name_of(input_.type)) {
      warn(std::format("its dtype is {}, but the model takes {}, which counts", *dtype,
                       name_of(input_.type)));
    }
    const std::string preset = entry_.text("preprocess_file").value_or("");
    const bool is_built_in = preset.empty() || preset == "PT_IMAGENET" || preset == "IMAGENET";
    ScriptedInput scripted = is_built_in ? ScriptedInput() : function_in(preset);

    std::vector<std::string> paths = given_ ? given_paths() : listed_paths();
    if (paths.empty()) return batch;
    if (is_built_in) {
      const std::string first = given_ ? paths.front() : first_listed();
      if (!given_) request_.data.data.push_back(for_input(list_path() + raw_type_of(first)));
      kind_of_file(first) == FileKind::image ? read_image_settings(preset)
                                             : warn_of_image_settings();
      return batch;
    }
    if (given_) withdraw_data_flags();
    paths.resize(static_cast<size_t>(std::min<int64_t>(std::ssize(paths), steps * batch)));
    scripted.files = std::move(paths);
    scripted.batch = static_cast<size_t>(batch);
    scripted.settings = settings_for_script(shape, type);
    config_.scripted.push_back(std::move(scripted));
    return batch;
  }

 private:
  std::string for_input(const std::string& value) const { return input_.name + "=" + value; }
  void warn(const std::string& sentence) {
    request_.remarks.warnings.push_back(std::format("Input '{}': {}.", input_.name, sentence));
  }

  Shape read_shape() {
    const std::vector<double> given = entry_.numbers("input_shape");
    Shape shape = given.empty() ? input_.shape.value_or(Shape()) : Shape();
    for (const double size : given)
      shape.push_back(static_cast<int64_t>(std::clamp<double>(size, kDynamic, INT32_MAX)));
    if (!shape.empty()) shape[0] = std::max<int64_t>(shape[0], 1);
    if (given.empty()) return shape;
    if (std::ranges::min(shape) < 1) {
      throw entry_.error("input_shape", "it leaves a size open",
                         "Give every size, or leave the key out");
    }
    shape_ = input_.name + ":" + listed(shape);
    std::string& flag = request_.data.input_shape;
    if (flag.find(input_.name + ":") == std::string::npos) {
      flag += (flag.empty() ? "" : ";") + shape_;
    }
    return shape;
  }

  ScriptedInput function_in(const std::string& text) const {
    const size_t colon = text.rfind(':');
    if (colon == std::string::npos || colon + 1 == text.size()) {
      const std::vector<std::string> presets = {"PT_IMAGENET", "IMAGENET"};
      throw entry_.error("preprocess_file",
                         "'" + text + "' is neither a preset nor file.py:function",
                         std::format("The nearest preset is '{}'", closest_word(text, presets)));
    }
    return {input_.name, saved_path(text.substr(0, colon), files_), text.substr(colon + 1)};
  }

  std::vector<std::string> given_paths() {
    std::vector<std::string> paths;
    for (const DataFile& file : given_->files) paths.push_back(file.path);
    request_.remarks.notes.push_back(
        std::format("Input '{}': --data replaces the config's data_list_path.", input_.name));
    return paths;
  }

  /// Their files go to the user's function instead.
  void withdraw_data_flags() {
    for (const std::string& origin : given_->origins) {
      std::erase_if(request_.data.data, [&](std::string_view flag) {
        take_raw_format(flag);
        return flag == origin || flag == for_input(origin);
      });
    }
  }

  std::string list_path() const {
    return saved_path(entry_.text("data_list_path").value(), files_);
  }

  /// As --data reads the list, which may have a header, quotes or a column of labels.
  std::string first_listed() const {
    Remarks unheard;
    const InputSpec* input = &input_;
    return files_in_list(ZipsAsFolders(files_), list_path(), {input, 1}, {&input, 1}, unheard)
        .front()
        .path;
  }

  /// As a suffix for --data. XSlim reads float32 whatever the input's type, so a file that cannot
  /// be that was written for Quantscope, in the input's own.
  std::string raw_type_of(const std::string& path) const {
    if (input_.type == ElementType::float32 || kind_of_file(path) != FileKind::raw ||
        files_.kind(path) != PathKind::file) {
      return {};
    }
    const InputSpec sized = with_input_shapes({&input_, 1}, shape_).front();
    return may_hold_float32(*files_.open(path), sized) ? ":float32" : "";
  }

  std::vector<std::string> listed_paths() {
    if (entry_.has("data_list_path")) return paths_in(list_path());
    request_.data.data.push_back(for_input("0"));
    warn("it has no data_list_path, and is fed zeros");
    return {};
  }

  /// Whether the user has given that flag for this input, or for all.
  bool is_given(const std::vector<std::string>& flags) const {
    return std::ranges::any_of(flags, [&](const std::string& flag) {
      return flag.starts_with(for_input("")) || flag.find('=') == std::string::npos;
    });
  }

  void add_setting(std::vector<std::string>& flags, const std::string& value) const {
    if (!is_given(flags)) flags.push_back(for_input(value));
  }

  /// None for a list of comments alone, as `quantscope init` writes it, or one that is not needed.
  std::vector<std::string> paths_in(const std::string& list) {
    if (files_.kind(list) != PathKind::file) {
      if (request_.precision_level < kDynamicLevel) {
        throw entry_.error("data_list_path", "there is no file " + list,
                           "Paths in the config start from the current folder");
      }
      warn("there is no file " + list + ", so it gets random values");
      return {};
    }
    const std::string text = read_text(*files_.open(list), list);
    std::vector<std::string> paths;
    for (const std::string_view line : split(text, '\n')) {
      const std::string_view path = trim(line);
      if (!path.empty() && !path.starts_with('#'))
        paths.push_back(saved_path(join_path(parent_folder(list), path), files_));
    }
    if (trim(text).empty())
      throw InputError(list, "the list is empty", "Write a sample's path on each line");
    if (paths.empty()) warn(list + " lists no files yet, so it gets random values");
    return paths;
  }

  void read_image_settings(const std::string& preset) {
    std::vector<double> mean = entry_.numbers("mean_value");
    std::vector<double> std = entry_.numbers("std_value");
    const bool as_in_pytorch = preset == "PT_IMAGENET" && mean.empty() && std.empty();
    const std::string color =
        entry_.choice("color_format", {"rgb", "bgr"}).value_or(as_in_pytorch ? "rgb" : "bgr");
    if (as_in_pytorch) {
      mean = {123.675, 116.28, 103.53};
      std = {58.395, 57.12, 57.375};
      if (color == "bgr") std::ranges::reverse(mean);
      if (color == "bgr") std::ranges::reverse(std);
    }
    DataOptions& data = request_.data;
    const std::optional<ImageLayout> layout = image_layout(input_);
    const bool is_sized =
        entry_.has("input_shape") || (layout && layout->height > 0 && layout->width > 0);
    if (!preset.empty())
      add_setting(data.preprocess, preset == "IMAGENET" ? "crop:area:floor" : "crop");
    if (preset.empty() && is_sized) add_setting(data.preprocess, "stretch:area");
    if (!layout || layout->channels != 1) add_setting(data.color, color);
    if (is_given(data.normalize)) return;
    // A config without them means pixels as stored, which is a statement and not a gap.
    add_setting(data.mean, mean.empty() ? "0" : listed(mean));
    add_setting(data.std, std.empty() ? "1" : listed(std));
  }

  void warn_of_image_settings() {
    std::vector<std::string> idle = {"color_format", "mean_value", "std_value", "preprocess_file"};
    std::erase_if(idle, [&](const std::string& key) { return !entry_.has(key); });
    if (!idle.empty()) warn("arrays are fed as they are, without " + join(idle));
  }

  /// With every key, as XSlim passes it.
  std::string settings_for_script(const Shape& shape, const std::string& type) const {
    nlohmann::json settings = {
        {"color_format", "bgr"}, {"mean_value", nullptr}, {"std_value", nullptr}};
    settings.update(nlohmann::json::parse(entry_.json()));
    settings.update({{"input_name", input_.name},
                     {"input_shape", shape},
                     {"dtype", name_of(input_.type)},
                     {"file_type", type}});
    return settings.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
  }

  const Files& files_;
  const ConfigValue& entry_;
  const InputSpec& input_;
  const GivenData* given_;
  XslimConfig& config_;
  QuantizeRequest& request_;
  std::string shape_;  ///< the entry's, as --input-shape takes it
};

const InputSpec& input_of(const ConfigValue& entry, size_t position,
                          const std::vector<InputSpec>& inputs) {
  const std::optional<std::string> name = entry.text("input_name");
  if (!name) return inputs[position];
  if (const InputSpec* input = find_input(inputs, *name)) return *input;
  std::vector<std::string> names;
  for (const InputSpec& input : inputs) names.push_back(input.name);
  throw entry.error("input_name", "the model has no input '" + *name + "'",
                    std::format("The nearest is '{}'", closest_word(*name, names)));
}

}  // namespace

void read_xslim_inputs(const Files& files, const ConfigValue& calibration, XslimConfig& config) {
  QuantizeRequest& request = config.request;
  // The vendor's older configs have the second spelling.
  const std::string key =
      calibration.has("input_parametres") ? "input_parametres" : "input_parameters";
  if (key != "input_parameters" && calibration.has("input_parameters")) {
    throw calibration.error(key, "input_parameters is given too", "Keep one of them");
  }
  const std::vector<ConfigValue> entries =
      calibration.objects(key, {"input_name", "input_shape", "dtype", "file_type", "color_format",
                                "mean_value", "std_value", "preprocess_file", "data_list_path"});
  const int64_t steps = calibration.integer("calibration_step", 1).value_or(kDefaultSteps);
  const int64_t batch = calibration.integer("calibration_batch_size", 1).value_or(1);
  request.most_samples = steps * batch;
  if (entries.empty()) {
    if (request.precision_level >= kDynamicLevel || !request.statistics.empty() ||
        !request.data.data.empty())
      return;
    throw calibration.error(key, "it is missing, and static quantization needs data",
                            "Give it an entry for each input, or use --data");
  }

  const std::vector<InputSpec> inputs = model_inputs(files, request.model);
  if (entries.size() != inputs.size()) {
    throw calibration.error(
        key,
        std::format("it has {} for the model's {}", counted(entries.size(), "item"),
                    counted(inputs.size(), "input")),
        "Give one for each of " + quoted_names(inputs));
  }
  Remarks unheard;
  const GivenByInput given = find_given_data(files, inputs, request.data.data, unheard);
  std::set<const InputSpec*> served;
  for (size_t i = 0; i < entries.size(); ++i) {
    const InputSpec& input = input_of(entries[i], i, inputs);
    if (!served.insert(&input).second) {
      throw entries[i].error("input_name", "'" + input.name + "' has an entry already",
                             "Give each input one");
    }
    const GivenData* data = given.contains(&input) ? &given.at(&input) : nullptr;
    const int64_t rows = InputReader(files, entries[i], input, data, config).read(batch, steps);
    // A model with a batch of its own takes one for each step.
    const bool is_open = input.shape && !input.shape->empty() && input.shape->front() == kDynamic;
    if (is_open) request.most_samples = std::max(*request.most_samples, steps * rows);
  }
}

}  // namespace quantscope::config
