#include "core/jobs/quantizing/calibration_data.h"

#include <algorithm>
#include <format>
#include <utility>

#include "core/base/strings.h"
#include "core/jobs/input_files.h"
#include "core/jobs/normalization/input_checks.h"
#include "core/jobs/sentences.h"
#include "core/samples/inputs.h"

namespace quantscope::jobs {
namespace {

/// Fewer give an SQNR that is mostly chance.
constexpr size_t kFewestToAnalyse = 20;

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

OrderedSamples::OrderedSamples(const Model& model, const DataOptions& options,
                               std::optional<int64_t> most_samples, const Host& host,
                               Remarks& remarks)
    : samples_(open_samples_of(model, options, most_samples, host.files, remarks)),
      set_(*samples_, has_open_batch(inputs_of(model)), host) {
  prepend(remarks.notes, samples_->notes());
  prepend(remarks.warnings, samples_->warnings());
  prepend(remarks.warnings, idle_image_flags(options));
  ranges_ = check_samples(model, *samples_, host, remarks);
}

CalibrationData::CalibrationData(const Model& model, const DataOptions& options,
                                 std::optional<int64_t> most_samples, const Host& host,
                                 Remarks& remarks, const SetAside& set_aside)
    : model_(model),
      host_(host),
      samples_(model, options, most_samples, host, remarks),
      aside_(set_aside ? set_aside(all().size()) : 0),
      set_(all().part(aside_, all().size())) {}

const search::Judge& CalibrationData::judge() {
  return judge_ ? *judge_ : judge_.emplace(model_, set_, host_);
}

std::unique_ptr<Samples> CalibrationData::to_analyse() const {
  return all().first(aside_ > 0 ? aside_ : std::max(set_.held_out(), kFewestToAnalyse));
}

std::string CalibrationData::note_on_analysis(bool has_steps) const {
  if (aside_ > 0) {
    return std::format(
        "The figures are from {} set aside; nothing was fitted to any but the other {}.",
        counted(aside_, "sample"), set_.size());
  }
  const std::string note = std::format("The figures are from {} of the {}", to_analyse()->size(),
                                       counted(set_.size(), "sample"));
  if (!has_steps) return note + ".";
  if (set_.held_out() == 0) return note + "; none was held out when the steps were fitted.";
  return std::format("{}; the steps were judged on the {} that they were not fitted to.", note,
                     set_.held_out());
}

}  // namespace quantscope::jobs
