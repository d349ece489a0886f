#include "core/jobs/browser/preview_job.h"

#include <format>

#include "core/dumps/open_dump.h"
#include "core/graph/onnx/onnx_file.h"
#include "core/jobs/input_files.h"
#include "core/jobs/normalization/settle.h"
#include "core/jobs/speech/speech_folder.h"
#include "core/samples/images/picture.h"
#include "core/stats/error_tally.h"

namespace quantscope::jobs {
namespace {

constexpr size_t kPictureSide = 224;

std::vector<ValueSpan> spans_of(const Tensor& tensor) {
  // Against zeros, the error's sum is that of the values.
  ErrorTally tally(colour_axis(tensor.shape()), ErrorTally::Histograms::no);
  const ErrorSums whole = tally.add(Tensor::zeros(ElementType::float32, tensor.shape()), tensor);
  std::vector<ValueSpan> spans;
  for (const ErrorSums& sums : tally.channel_axis() ? tally.channels() : std::vector{whole}) {
    if (sums.candidate.empty()) continue;
    spans.push_back(
        {sums.candidate.min, sums.figures().mean_shift.value_or(0), sums.candidate.max});
  }
  return spans;
}

}  // namespace

Preview run_preview(const Files& files, const config::CompareRequest& request) {
  const Model model =
      load_model(files, is_speech_folder(files, request.reference)
                            ? speech_files_in(files, request.reference, false).encoder
                            : request.reference);
  const bool has_twin = !request.candidate.empty() && !dumps::is_dump(files, request.candidate);
  const Model twin = has_twin ? load_model(files, request.candidate) : model;
  const SettledData settled = settle_normalization({model, &twin}, request.data, files);
  const std::vector<InputSpec> inputs = inputs_of(model);
  const std::unique_ptr<Samples> samples = open_inputs(files, inputs, settled.options);
  const Sample sample = samples->load(0);
  Preview preview{sample.name, samples->size(), {}, samples->warnings(), settled.statement};
  if (settled.gap && !request.data.labels.empty()) {
    preview.normalization = "Normalization: the run will take it from the labels, if they show it.";
  } else {
    preview.asks_normalization = settled.gap.has_value();
  }
  for (const InputSpec& input : inputs) {
    const Tensor& tensor = sample.inputs.at(input.name);
    preview.inputs.push_back(
        {input.name, std::format("{} {}", name_of(tensor.type()), describe(tensor.shape())),
         picture_of(tensor, kPictureSide),
         is_numeric(tensor.type()) ? spans_of(tensor) : std::vector<ValueSpan>()});
  }
  return preview;
}

}  // namespace quantscope::jobs
