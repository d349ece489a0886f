// The JSON files that Transformers, Sentence Transformers and onnxruntime-genai keep beside a
// model.

#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/files.h"

namespace quantscope::inline samples {

/// The path of such a file, in the model's folder or, for one named "onnx", above it. `model` may
/// be a folder itself.
std::optional<std::string> file_beside(const Files& files, const std::string& model,
                                       std::string_view name);
/// Whether a file of this name is one that `file_beside` is asked for.
bool names_model_config(std::string_view path);

/// How Whisper's decoder is prompted and kept from some tokens.
struct SpeechConfig {
  std::optional<int64_t> start_token;
  std::vector<int64_t> language_tokens;  ///< one of which follows it
  std::vector<int64_t> task_tokens;      ///< which end the prompt
  std::vector<int64_t> suppressed;
  std::vector<int64_t> suppressed_first;
  size_t most_tokens = 448;
};

struct ModelConfig {
  std::vector<std::string> class_names;
  std::optional<int64_t> most_positions;
  std::optional<int64_t> head_size;
  std::optional<int64_t> pad_token;
  std::vector<int64_t> end_tokens;
  bool is_masked_model = false;    ///< its logits are for each token itself, and not for the next
  bool pools_first_token = false;  ///< rather than the mean of all
  SpeechConfig speech;
};

struct AudioConfig {
  std::string path;       ///< empty if there is no such file
  std::string extractor;  ///< its class in Transformers
  std::optional<int64_t> sample_rate;
  bool standardizes = false;
  size_t window = 400;
  size_t hop = 160;
};

// These give the defaults for files that are absent, and throw InputError for a malformed one.

ModelConfig read_model_config(const Files& files, const std::string& model);
AudioConfig read_audio_config(const Files& files, const std::string& model);

}  // namespace quantscope::inline samples
