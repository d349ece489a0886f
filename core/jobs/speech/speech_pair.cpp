#include "core/jobs/speech/speech_pair.h"

#include <algorithm>
#include <format>

#include "core/base/error.h"
#include "core/base/strings.h"
#include "core/graph/onnx/onnx_file.h"
#include "core/metrics/word_errors.h"
#include "core/run/model_inputs.h"
#include "core/samples/sample_order.h"
#include "core/samples/text/language.h"
#include "core/samples/text/token_inputs.h"
#include "core/tensor/convert.h"
#include "core/tokenizer/unicode.h"

namespace quantscope::jobs {
namespace {

using Transcript = Transcriber::Transcript;

SpeechModel load_speech_model(const Files& files, const SpeechFiles& paths) {
  return {load_model(files, paths.encoder), load_model(files, paths.decoder)};
}

std::string words_in(const Transcript& transcript, const Language& language) {
  std::vector<int64_t> tokens = transcript.tokens;
  std::erase_if(tokens, [&](int64_t token) { return language.tokenizer->is_special(token); });
  return language.text_of(tokens);
}

/// Audio, with the reference's transcript for the decoder.
class TranscribedAudio final : public Samples {
 public:
  TranscribedAudio(std::unique_ptr<Samples> audio, std::vector<Transcript> transcripts,
                   std::vector<InputSpec> inputs, std::shared_ptr<const Language> language)
      : audio_(std::move(audio)),
        transcripts_(std::move(transcripts)),
        inputs_(std::move(inputs)),
        language_(std::move(language)) {}

  size_t size() const override { return audio_->size(); }

  Sample load(size_t index) const override {
    const Transcript& transcript = transcripts_[index];
    const InputSpec& ids = *token_input(inputs_);
    Sample sample = audio_->load(index);
    sample.inputs[ids.name] =
        convert(Tensor::of({1, std::ssize(transcript.tokens)}, transcript.tokens), ids.type);
    complete_token_inputs(inputs_, language_->config, sample.inputs);
    sample.text = words_in(transcript, *language_);
    sample.language = language_;
    sample.prompt_length = transcript.prompt_length;
    return sample;
  }

  std::vector<std::string> notes() const override { return audio_->notes(); }
  std::vector<std::string> warnings() const override { return audio_->warnings(); }

 private:
  std::unique_ptr<Samples> audio_;
  std::vector<Transcript> transcripts_;
  std::vector<InputSpec> inputs_;
  std::shared_ptr<const Language> language_;
};

}  // namespace

std::unique_ptr<SpeechPair> SpeechPair::open(const std::string& reference,
                                             const std::string& candidate, bool fusion,
                                             const Host& host, Remarks& remarks) {
  const bool is_speech = is_speech_folder(host.files, reference);
  if (is_speech && candidate.empty()) {
    throw InputError(
        reference, "it is a folder with an encoder and a decoder",
        "Quantize each of the two by itself. To repair a quantized folder, name it with --amend");
  }
  if (is_speech != (!candidate.empty() && is_speech_folder(host.files, candidate))) {
    throw InputError(is_speech ? candidate : reference,
                     "it is no folder with encoder*.onnx and decoder*.onnx, as the other side is",
                     "Give two such folders, or two files");
  }
  if (!is_speech) return nullptr;
  if (host.runtime.provider())
    throw InputError("--provider", "it would compile a decoder anew for each token",
                     "Compare the encoders' files");

  const SpeechFiles own = speech_files_in(host.files, reference, false);
  const SpeechFiles twin = speech_files_in(host.files, candidate, true);
  remarks.notes.push_back(std::format("The reference is {} with {}, and the candidate {} with {}.",
                                      file_name(own.encoder), file_name(own.decoder),
                                      file_name(twin.encoder), file_name(twin.decoder)));
  if (!twin.later_decoder.empty()) {
    remarks.warnings.push_back(std::format(
        "{} was not run. To measure it, give the merged decoder.", file_name(twin.later_decoder)));
  }
  host.progress.report("Reading the models", 0, 0);
  return std::make_unique<SpeechPair>(own, twin, fusion, host);
}

SpeechPair::SpeechPair(const SpeechFiles& reference, const SpeechFiles& candidate, bool fusion,
                       const Host& host)
    : host_(host),
      fusion_(fusion),
      reference_(load_speech_model(host.files, reference)),
      candidate_(load_speech_model(host.files, candidate)),
      language_(open_language(host.files, *token_input(inputs_of(reference_.decoder)), "", true)),
      transcriber_(reference_, language_->config, {}, host.runtime) {}

Model SpeechPair::reference() const {
  return reference_.joined(std::string(parent_folder(reference_.encoder.path)));
}

Model SpeechPair::candidate() const {
  return candidate_.joined(std::string(parent_folder(candidate_.encoder.path)));
}

std::unique_ptr<Samples> SpeechPair::open_samples(const DataOptions& options) const {
  if (options.data.empty())
    throw InputError("--data", "it is missing, and a speech model is judged by its transcripts",
                     "Give a recording of speech");
  if (!options.tokenizer.empty())
    throw InputError("--tokenizer", "a speech model's folder has its own", "Leave it out");
  std::unique_ptr<Samples> audio = open_inputs(host_.files, inputs_of(reference_.encoder), options);
  std::vector<Transcript> transcripts(audio->size());
  SampleOrder order;
  order.run(host_.workers, host_.workers.count(), audio->size(), [&](size_t index) {
    transcripts[index] = transcriber_.decode(transcriber_.encode(audio->load(index)));
    order.enter(index, SampleOrder::kLastStep);
    host_.progress.report("Transcribing", index + 1, audio->size());
  });
  if (std::ranges::all_of(transcripts, [&](auto& each) {
        return tokenizer::words_of(words_in(each, *language_)).empty();
      }))
    throw InputError("--data", "the reference hears no word in it", "Give a recording of speech");
  return std::make_unique<TranscribedAudio>(std::move(audio), std::move(transcripts),
                                            inputs_of(reference()), language_);
}

metrics::TaskChoice SpeechPair::task(metrics::TaskChoice asked) const {
  if (asked.metric || asked.named.value_or(Task::transcription) != Task::transcription)
    return asked;
  asked.named = Task::transcription;
  if (asked.main_outputs.empty()) asked.main_outputs = {reference_.logits()};
  asked.transcribe = [this](const Model& edited, const Samples& samples, Analysis& analysis) {
    add_word_errors(candidate_.edited(edited), false, samples, analysis);
  };
  return asked;
}

void SpeechPair::add_word_errors(const Samples& samples, Analysis& analysis) const {
  add_word_errors(candidate_, true, samples, analysis);
}

void SpeechPair::add_word_errors(const SpeechModel& candidate, bool finds_cause,
                                 const Samples& samples, Analysis& analysis) const {
  const auto output = std::ranges::find(analysis.outputs, Task::transcription, &OutputResult::task);
  if (output == analysis.outputs.end()) return;
  const Transcriber twin(candidate, language_->config, {.fusion = fusion_}, host_.runtime);
  metrics::WordErrors whole;
  metrics::WordErrors of_encoder;
  metrics::WordErrors of_decoder;
  SampleOrder order;
  order.run(host_.workers, host_.workers.count(), samples.size(), [&](size_t index) {
    const Sample sample = samples.load(index);
    const Tensor states = twin.encode(sample);
    const auto heard = [&](const Transcriber& by, const Tensor& input) {
      return words_in(by.decode(input), *language_);
    };
    const std::string both = heard(twin, states);
    const std::string encoder = finds_cause ? heard(transcriber_, states) : "";
    const std::string decoder = finds_cause ? heard(twin, transcriber_.encode(sample)) : "";
    order.enter(index, SampleOrder::kLastStep);
    whole.add(sample.name, sample.text, both);
    if (!finds_cause) return;
    of_encoder.add(sample.name, sample.text, encoder);
    of_decoder.add(sample.name, sample.text, decoder);
    host_.progress.report("Comparing the transcripts", index + 1, samples.size());
  });
  LanguageFigures& figures = output->language;
  figures.wer = whole.rate();
  if (figures.wer) figures.wer_interval = whole.interval();
  figures.wer_of_encoder = of_encoder.rate();
  figures.wer_of_decoder = of_decoder.rate();
  analysis.examples = whole.examples();
}

std::vector<NamedBytes> SpeechPair::files_of(const Model& edited) const {
  const SpeechModel parts = candidate_.edited(edited);
  const std::string name(file_name(edited.path));
  std::vector<NamedBytes> files = model_files(parts.encoder, "encoder_" + name);
  std::ranges::move(model_files(parts.decoder, "decoder_" + name), std::back_inserter(files));
  return files;
}

}  // namespace quantscope::jobs
