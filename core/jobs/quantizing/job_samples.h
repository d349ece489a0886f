#pragma once

#include <memory>
#include <optional>

#include "core/graph/graph.h"
#include "core/jobs/normalization/input_checks.h"
#include "core/samples/data_split.h"
#include "core/samples/remarks.h"

namespace quantscope::jobs {

class SpeechPair;

/// The samples of a job that fits a model to them, opened and checked.
class JobSamples {
 public:
  /// Unlike --samples, `most_samples` is content with fewer.
  JobSamples(const Model& model, const DataOptions& options, std::optional<int64_t> most_samples,
             const Host& host, Remarks& remarks, const SpeechPair* speech = nullptr);

  const InputRanges& ranges() const { return ranges_; }
  const SampleSet& set() const { return set_; }

 private:
  std::unique_ptr<Samples> samples_;
  SampleSet set_;
  InputRanges ranges_;
};

/// Says which samples the figures are from.
std::string note_on_report(const DataSplit& split);

/// For a model that was fitted to the samples of its report. `why` ends the sentence.
Gap gap_of_fitted_samples(std::string_view why);

}  // namespace quantscope::jobs
