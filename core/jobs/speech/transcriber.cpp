#include "core/jobs/speech/transcriber.h"

#include <algorithm>
#include <cmath>

#include "core/base/error.h"
#include "core/run/failures.h"
#include "core/tensor/convert.h"

namespace quantscope::jobs {
namespace {

void suppress(std::span<const int64_t> tokens, std::vector<float>& logits) {
  for (const int64_t token : tokens) {
    if (token >= 0 && token < std::ssize(logits)) logits[token] = -INFINITY;
  }
}

int64_t likeliest_of(std::span<const int64_t> tokens, const std::vector<float>& logits) {
  return std::ranges::max(tokens, {}, [&](int64_t token) {
    return token >= 0 && token < std::ssize(logits) ? logits[token] : -INFINITY;
  });
}

}  // namespace

Transcriber::Transcriber(const SpeechModel& model, const ModelConfig& config,
                         const RunOptions& options, const Runtime& runtime)
    : model_(model),
      config_(config),
      encoder_(runtime, model.encoder, {model.states_output()}, options),
      decoder_(model.decoder, model.logits(), config, options, runtime) {
  if (!config.speech.start_token || config.end_tokens.empty()) {
    throw InputError(model.decoder.path, "the tokens that start and end a transcript are not known",
                     "Put generation_config.json and config.json beside the reference");
  }
}

Tensor Transcriber::encode(const Sample& audio) const {
  TensorMap inputs;
  for (const std::string& name : model_.encoder.graph.inputs)
    inputs[name] = convert(audio.inputs.at(name), model_.encoder.graph.element_type(name));
  return blaming(model_.encoder, audio.name,
                 [&] { return Runner::Pass(encoder_, inputs).get(model_.states_output()); });
}

Transcriber::Transcript Transcriber::decode(const Tensor& states) const {
  const SpeechConfig& speech = config_.speech;
  const TensorMap context = {
      {model_.states_input,
       convert(states, model_.decoder.graph.element_type(model_.states_input))}};
  std::vector<int64_t> tokens = {speech.start_token.value_or(0)};
  if (!speech.language_tokens.empty())
    tokens.push_back(likeliest_of(speech.language_tokens,
                                  TokenDecoder::Sequence(decoder_, context).feed(tokens)));
  tokens.insert(tokens.end(), speech.task_tokens.begin(), speech.task_tokens.end());
  const size_t prompt_length = tokens.size();

  TokenDecoder::Sequence sequence(decoder_, context);
  while (tokens.size() < speech.most_tokens) {
    const bool is_first = tokens.size() == prompt_length;
    std::vector<float> logits = sequence.feed(std::span(tokens).last(is_first ? prompt_length : 1));
    suppress(speech.suppressed, logits);
    if (is_first) suppress(speech.suppressed_first, logits);
    const int64_t next = top_token(logits);
    if (std::ranges::count(config_.end_tokens, next) > 0) break;
    tokens.push_back(next);
  }
  return {std::move(tokens), prompt_length};
}

}  // namespace quantscope::jobs
