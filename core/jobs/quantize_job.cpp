#include "core/jobs/quantize_job.h"

#include <algorithm>

#include "core/analysis/judging/verdict.h"
#include "core/diagnose/diagnose.h"
#include "core/encodings/lifting/decode_model.h"
#include "core/jobs/compare_job.h"
#include "core/jobs/normalization/label_gap.h"
#include "core/jobs/quantizing/encodings_file.h"
#include "core/jobs/quantizing/loadable.h"
#include "core/jobs/quantizing/make_model.h"
#include "core/jobs/quantizing/quantized_result.h"
#include "core/search/as_deployed.h"
#include "core/side_files/side_file.h"

namespace quantscope::jobs {
namespace {

std::optional<Gap> gap_in_split(const QuantizeState& state, const DataSplit& split) {
  if (!state.calibrates()) return std::nullopt;
  if (!split.has_own_report())
    return gap_of_fitted_samples("the model was fitted to the same samples");
  if (!state.saved_checksums) return std::nullopt;
  const SampleSet report = split.report();
  bool may_overlap = state.saved_checksums->empty();
  for (size_t i = 0; i < report.size(); ++i)
    may_overlap |= std::ranges::count(*state.saved_checksums, report.checksum(i)) > 0;
  if (!may_overlap) return std::nullopt;
  return gap_of_fitted_samples("the ranges of --statistics may be from the same samples");
}

Analysis analyse(QuantizedResult& result, QuantizeState& state, const Host& host) {
  const config::QuantizeRequest& request = state.request;
  std::unique_ptr<Samples> samples;
  if (request.analyse && state.split && state.passes.result_runs()) {
    samples = state.split->report().as_samples();
    state.remarks.notes.push_back(note_on_report(*state.split));
    if (std::optional<Gap> gap = gap_in_split(state, *state.split))
      state.remarks.gaps.push_back(std::move(*gap));
  }
  const bool knows_gains = !state.is_amending() && !state.preprocessed;
  Analysis analysis = result.analyse(state.original, samples.get(), state.task, request.fusion,
                                     knows_gains ? &state.gains : nullptr, state.remarks, host);
  analysis.passes = std::move(state.steps);
  heed_labels(state.original, state.data_options, analysis, host);
  if (!samples) return analysis;
  const search::Deployment deployment{state.original,         result.written, state.task,
                                      state.target_or_null(), request.fusion, result.pair};
  if (request.diagnose) analysis.deployed = search::measure_as_deployed(deployment, *samples, host);
  if (!diagnose::calls_for_a_cause(analysis)) return analysis;
  if (request.diagnose) {
    const std::unique_ptr<Samples> all = state.data->set().as_samples();
    diagnose::diagnose(
        {.deployment = deployment,
         .invocation = {state.speech ? std::string(parent_folder(request.output)) : request.output,
                        state.target ? request.target : "", request.fusion},
         .samples = *all,
         .has_data = !request.data.data.empty()},
        analysis, host);
  } else {
    analysis.findings_missing = kDiagnosisIsOff;
  }
  judge(analysis);
  return analysis;
}

}  // namespace

Quantization run_quantize(const config::QuantizeRequest& request, const Host& host) {
  QuantizeState state(request, host);
  const std::string& side_file = request.encodings_to_write;
  // A wrong name is refused before the long part.
  if (!side_file.empty()) side_files::side_format_for(side_file);
  EncodedModel encoded = make_model(state, host);
  if (!state.is_amending())
    keep_loadable(encoded, state.target ? &*state.target : nullptr, host.runtime, state.remarks);

  Quantization made{.statistics = std::move(state.statistics)};
  if (const std::string& path = state.passes.passes().preprocessed_model;
      state.preprocessed && !path.empty())
    made.preprocessed = document_files(*state.preprocessed, std::string(file_name(path)));
  QuantizedResult result(encoded, state.target, request.output);
  const std::optional<PassesAround::Postprocessed> post = state.passes.postprocess(result.written);
  if (post) {
    result.written = post->comparable;
    if (state.target) result.on_target.emplace(decode_fully(post->comparable), *state.target);
    if (!side_file.empty()) encoded = decode_fully(post->result);
  }
  if (!side_file.empty())
    made.encodings = side_files_for(side_file, encoded, state.given.value().model, state.remarks);
  encoded = {};
  made.analysis = analyse(result, state, host);
  if (post) result.written = post->result;
  made.model = state.speech ? state.speech->files_of(result.written) : result.files();
  return made;
}

std::string run_calibration_shard(const config::QuantizeRequest& request, Shard shard,
                                  const Host& host) {
  QuantizeState state(request, host);
  return calibrate_shard(state, shard, host);
}

}  // namespace quantscope::jobs
