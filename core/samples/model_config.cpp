#include "core/samples/model_config.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <array>
#include <functional>

#include "core/base/error.h"
#include "core/io/limits.h"
#include "core/io/text.h"

namespace quantscope::inline samples {
namespace {

/// Calls `read` on the file's content, if there is such a file.
void with_config(const Files& files, const std::string& model, std::string_view name,
                 const std::function<void(const nlohmann::json&)>& read) {
  const std::optional<std::string> path = file_beside(files, model, name);
  if (!path) return;
  const std::string text = read_config(*files.open(*path), *path);
  try {
    read(nlohmann::json::parse(limited_json(text, *path, kMostConfigValues)));
  } catch (const nlohmann::json::exception& error) {
    throw InputError(*path, std::string("it is malformed: ") + error.what(),
                     "Export the model again, or move that file away");
  }
}

/// Leaves `value` as it is unless the member is a whole number that a model could have.
template <typename T>
void read_count(const nlohmann::json& object, const char* key, T& value, int64_t least = 0) {
  const auto member = object.find(key);
  if (member != object.end() && member->is_number_integer() && *member >= least &&
      *member <= INT32_MAX)
    value = member->get<int64_t>();
}

/// A single number counts as a list of one, and a map as its values.
void read_tokens(const nlohmann::json& object, const char* key, std::vector<int64_t>& tokens) {
  const auto member = object.find(key);
  if (member == object.end() || member->is_null()) return;
  tokens.clear();
  for (const nlohmann::json& token : *member) tokens.push_back(token.get<int64_t>());
}

void read_generation(const nlohmann::json& file, ModelConfig& config) {
  read_count(file, "pad_token_id", config.pad_token);
  read_tokens(file, "eos_token_id", config.end_tokens);
  SpeechConfig& speech = config.speech;
  read_count(file, "decoder_start_token_id", speech.start_token);
  read_count(file, "max_target_positions", speech.most_tokens, 1);
  read_tokens(file, "suppress_tokens", speech.suppressed);
  read_tokens(file, "begin_suppress_tokens", speech.suppressed_first);
  if (!file.contains("no_timestamps_token_id")) return;
  if (file.value("is_multilingual", false)) {
    read_tokens(file, "lang_to_id", speech.language_tokens);
    speech.task_tokens = {file.at("task_to_id").at("transcribe").get<int64_t>()};
  }
  speech.task_tokens.push_back(file["no_timestamps_token_id"].get<int64_t>());
}

void read_architecture(const nlohmann::json& file, ModelConfig& config) {
  const nlohmann::json names = file.value("id2label", nlohmann::json());
  for (size_t id = 0; names.contains(std::to_string(id)); ++id) {
    const nlohmann::json& name = names[std::to_string(id)];
    config.class_names.push_back(name.is_string() ? name.get<std::string>() : name.dump());
  }
  for (const char* key : {"n_positions", "max_position_embeddings"})
    read_count(file, key, config.most_positions, 1);
  read_count(file, "head_dim", config.head_size, 1);
  config.is_masked_model =
      file.value("architectures", nlohmann::json()).dump().find("ForMaskedLM") != std::string::npos;
  read_generation(file, config);
}

}  // namespace

std::optional<std::string> file_beside(const Files& files, const std::string& model,
                                       std::string_view name) {
  std::string_view folder = files.kind(model) == PathKind::folder ? model : parent_folder(model);
  if (folder.size() > 1 && folder.ends_with('/')) folder.remove_suffix(1);
  // Models on the Hugging Face Hub lie in a folder "onnx", and their configs above it.
  const std::string_view above = file_name(folder) == "onnx" ? parent_folder(folder) : folder;
  for (const std::string_view place : {folder, above}) {
    if (std::string path = join_path(place, name); files.kind(path) == PathKind::file) return path;
  }
  return std::nullopt;
}

bool names_model_config(std::string_view path) {
  constexpr auto kNames = std::to_array<std::string_view>(
      {"tokenizer.json", "tokenizer_config.json", "config.json", "generation_config.json",
       "genai_config.json", "preprocessor_config.json"});
  return std::ranges::count(kNames, file_name(path)) > 0;
}

ModelConfig read_model_config(const Files& files, const std::string& model) {
  ModelConfig config;
  with_config(files, model, "config.json", [&](auto& file) { read_architecture(file, config); });
  with_config(files, model, "generation_config.json",
              [&](auto& file) { read_generation(file, config); });
  with_config(files, model, "genai_config.json", [&](const nlohmann::json& file) {
    const nlohmann::json& own = file.at("model");
    read_generation(own, config);
    read_count(own, "context_length", config.most_positions, 1);
    read_count(own.at("decoder"), "head_size", config.head_size, 1);
  });
  // RoBERTa has two positions more than it takes tokens, which only its tokenizer says.
  with_config(files, model, "tokenizer_config.json", [&](const nlohmann::json& file) {
    int64_t length = INT64_MAX;
    read_count(file, "model_max_length", length, 1);
    if (length < config.most_positions.value_or(INT64_MAX)) config.most_positions = length;
  });
  with_config(files, model, "1_Pooling/config.json", [&](const nlohmann::json& file) {
    config.pools_first_token = file.value("pooling_mode_cls_token", false);
  });
  return config;
}

AudioConfig read_audio_config(const Files& files, const std::string& model) {
  constexpr std::string_view kName = "preprocessor_config.json";
  AudioConfig config{.path = file_beside(files, model, kName).value_or("")};
  with_config(files, model, kName, [&](const nlohmann::json& file) {
    config.extractor = file.value("feature_extractor_type", "");
    config.standardizes = file.value("do_normalize", false);
    read_count(file, "sampling_rate", config.sample_rate, 1);
    read_count(file, "n_fft", config.window, 2);
    read_count(file, "hop_length", config.hop, 1);
  });
  return config;
}

}  // namespace quantscope::inline samples
