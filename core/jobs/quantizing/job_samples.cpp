#include "core/jobs/quantizing/job_samples.h"

#include <algorithm>
#include <format>
#include <utility>

#include "core/base/strings.h"
#include "core/jobs/input_files.h"
#include "core/jobs/normalization/input_checks.h"
#include "core/jobs/speech/speech_pair.h"
#include "core/samples/inputs.h"
#include "core/samples/remarks.h"

namespace quantscope::jobs {
namespace {

std::unique_ptr<Samples> open_samples_of(const Model& model, DataOptions data,
                                         std::optional<int64_t> most_samples, const Files& files,
                                         Remarks& remarks) {
  const std::vector<InputSpec> declared = inputs_of(model);
  std::vector<InputSpec> inputs = with_input_shapes(declared, std::exchange(data.input_shape, ""));
  // Rows go through one at a time, so that the size of a batch cannot change the result.
  for (size_t i = 0; has_open_batch(declared) && i < inputs.size(); ++i)
    inputs[i].shape->front() = kDynamic;
  std::unique_ptr<Samples> samples = open_inputs(files, inputs, data);
  if (data.samples || !most_samples || std::cmp_less_equal(samples->size(), *most_samples))
    return samples;
  remarks.notes.push_back(std::format("Of {}, calibration_step keeps the first {}.",
                                      counted(samples->size(), "sample"), *most_samples));
  data.samples = most_samples;
  return open_inputs(files, inputs, data);
}

}  // namespace

JobSamples::JobSamples(const Model& model, const DataOptions& options,
                       std::optional<int64_t> most_samples, const Host& host, Remarks& remarks,
                       const SpeechPair* speech)
    : samples_(speech ? speech->open_samples(options)
                      : open_samples_of(model, options, most_samples, host.files, remarks)),
      set_(*samples_, has_open_batch(inputs_of(model)), host) {
  prepend(remarks.notes, samples_->notes());
  prepend(remarks.warnings, samples_->warnings());
  prepend(remarks.warnings, idle_image_flags(options));
  ranges_ = check_samples(model, *samples_, host, remarks);
}

std::string note_on_report(const DataSplit& split) {
  if (!split.has_own_report())
    return std::format("The figures are from {}; none was set aside.",
                       counted(split.report().size(), "sample"));
  return std::format(
      "The figures are from {} set aside; nothing was fitted to any but the other {}.",
      counted(split.report().size(), "sample"), split.calibration().size());
}

Gap gap_of_fitted_samples(std::string_view why) {
  return {kFittedSamples, std::format("The figures may be too good, as {}.", why),
          "Quantize on 32 different samples or more, or compare the result on other samples."};
}

}  // namespace quantscope::jobs
