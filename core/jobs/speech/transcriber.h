#pragma once

#include "core/jobs/speech/speech_model.h"
#include "core/run/decoder.h"

namespace quantscope::jobs {

/// Greedy decoding without timestamps, as Transformers does it for Whisper. The model chooses the
/// language itself. Threads may share it, and the model and the config must outlive it.
class Transcriber {
 public:
  struct Transcript {
    std::vector<int64_t> tokens;  ///< with the prompt, and without the end token
    size_t prompt_length = 0;
  };

  /// Throws InputError unless the config has the start and end tokens.
  Transcriber(const SpeechModel& model, const ModelConfig& config, const RunOptions& options,
              const Runtime& runtime);

  /// The encoder's states. These throw InputError if a model does not run.
  Tensor encode(const Sample& audio) const;
  Transcript decode(const Tensor& states) const;

 private:
  const SpeechModel& model_;
  const ModelConfig& config_;
  Runner encoder_;
  TokenDecoder decoder_;
};

}  // namespace quantscope::jobs
