#pragma once

#include <memory>

#include "core/analysis/analysis.h"
#include "core/base/host.h"
#include "core/io/archives/zip.h"
#include "core/jobs/speech/speech_folder.h"
#include "core/jobs/speech/transcriber.h"
#include "core/metrics/task_choice.h"
#include "core/samples/remarks.h"

namespace quantscope::jobs {

/// A speech model's folder and that of its quantized twin. To the rest of a job, each is one model
/// that is fed audio and the reference's transcript of it. This class adds the word error rate.
class SpeechPair {
 public:
  /// Null if neither path is such a folder. Throws InputError if only one is. `candidate` may be
  /// empty only if `reference` is no such folder. The host must outlive the result.
  static std::unique_ptr<SpeechPair> open(const std::string& reference,
                                          const std::string& candidate, bool fusion,
                                          const Host& host, Remarks& remarks);

  SpeechPair(const SpeechFiles& reference, const SpeechFiles& candidate, bool fusion,
             const Host& host);

  Model reference() const;
  Model candidate() const;

  /// Transcribes all of the audio with the reference.
  std::unique_ptr<Samples> open_samples(const DataOptions& options) const;
  /// The task as asked for, with what a speech model adds. The pair must outlive it.
  metrics::TaskChoice task(metrics::TaskChoice asked) const;
  /// For the candidate as it was given, with the share of its encoder and of its decoder.
  void add_word_errors(const Samples& samples, Analysis& analysis) const;
  /// An edited `candidate()`, as encoder_NAME and decoder_NAME, where NAME is its file's name.
  std::vector<NamedBytes> files_of(const Model& edited) const;

 private:
  void add_word_errors(const SpeechModel& candidate, bool finds_cause, const Samples& samples,
                       Analysis& analysis) const;

  const Host& host_;
  bool fusion_;
  SpeechModel reference_;
  SpeechModel candidate_;
  std::shared_ptr<const Language> language_;
  Transcriber transcriber_;  ///< the reference's
};

}  // namespace quantscope::jobs
