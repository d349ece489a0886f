#include "core/jobs/quantizing/quantized_result.h"

#include "core/analysis/judging/verdict.h"
#include "core/analysis/trim_excerpts.h"
#include "core/base/version.h"
#include "core/compare/comparison.h"
#include "core/encodings/writing/write.h"
#include "core/graph/onnx/onnx_file.h"
#include "core/jobs/model_summary.h"
#include "core/samples/remarks.h"

namespace quantscope::jobs {

QuantizedResult::QuantizedResult(EncodedModel encoded, const std::optional<targets::Target>& target,
                                 std::string path) {
  if (target) on_target.emplace(encoded, *target);
  written = write_encodings(std::move(encoded.model), encoded.encodings);
  written.path = std::move(path);
  written.producer = "quantscope " + std::string(version());
}

Analysis QuantizedResult::analyse(const Model& original, const Samples* samples,
                                  const metrics::TaskChoice& task, bool fusion,
                                  const align::Gains* gains, const Remarks& remarks,
                                  const Host& host) {
  Analysis analysis;
  if (samples) {
    const bool is_changed = on_target && !on_target->imported.changes.empty();
    const Model& candidate = is_changed ? on_target->model : written;
    const align::InputBridge inputs(original, candidate);
    compare::Measurement measured = compare::measure({original,
                                                      candidate,
                                                      inputs,
                                                      *samples,
                                                      nullptr,
                                                      {},
                                                      task,
                                                      fusion,
                                                      gains,
                                                      on_target ? &on_target->chip : nullptr},
                                                     host);
    analysis = std::move(measured.analysis);
    if (task.transcribe) task.transcribe(candidate, *samples, analysis);
    if (!is_changed) pair = std::move(measured.models);
  }
  if (on_target) on_target->report(analysis);
  Provenance& provenance = analysis.provenance;
  provenance.version = version();
  provenance.runtime = host.runtime.description();
  provenance.reference = summarize_reference(original);
  provenance.candidate = summarize_model(written);
  provenance.fusion = fusion;
  prepend(provenance.notes, remarks.notes);
  prepend(analysis.warnings, remarks.warnings);
  provenance.normalization = remarks.normalization;
  if (samples) {
    analysis.gaps.insert(analysis.gaps.begin(), remarks.gaps.begin(), remarks.gaps.end());
    judge(analysis);
    trim_excerpts(analysis);
  } else {
    analysis.verdict = {Status::unmeasured, "The result was not compared with the original."};
    if (!remarks.normalization.empty()) analysis.verdict.summary += "\n" + remarks.normalization;
  }
  return analysis;
}

std::vector<NamedBytes> QuantizedResult::files() const {
  return model_files(written, std::string(file_name(written.path)));
}

}  // namespace quantscope::jobs
