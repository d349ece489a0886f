#include "core/jobs/transform_job.h"

#include <format>

#include "core/analysis/judging/verdict.h"
#include "core/base/strings.h"
#include "core/base/version.h"
#include "core/config/pass_config.h"
#include "core/jobs/model_summary.h"
#include "core/passes/verify.h"
#include "core/samples/remarks.h"

namespace quantscope::jobs {
namespace {

Verdict verdict_on(Analysis& analysis, const std::string& failure) {
  if (!failure.empty()) return {Status::broken, failure + " Nothing was written."};
  if (analysis.outputs.empty())
    return {Status::unmeasured, "The result is unverified: it or the original could not be run."};
  judge(analysis);
  const bool has_gap = std::ranges::any_of(
      analysis.passes, [](const PassResult& pass) { return pass.changed > 0 && !pass.sqnr_db; });
  return {analysis.verdict.status,
          analysis.verdict.summary + (has_gap ? "\nNot every pass was verified." : "")};
}

}  // namespace

config::TransformPlan plan_transform(const config::TransformRequest& request, const Files& files) {
  const bool is_model = extension(request.source) == ".onnx";
  if (request.passes.empty() && is_model) {
    throw InputError(request.source, "no pass is given for this model",
                     "Add --pass NAME, or give a config; --list shows the passes");
  }
  const std::string kind = extension(request.source);
  if (!request.passes.empty() && (kind == ".yaml" || kind == ".yml" || kind == ".json"))
    throw InputError("--pass", "a config has its own passes",
                     "Add the pass there, or give a model");
  config::TransformPlan plan =
      request.passes.empty()
          ? config::read_transform_config(request.source, files)
          : config::TransformPlan{request.source, "", passes::steps_in(request.passes, "--pass")};
  if (!request.output.empty()) plan.output = request.output;
  if (plan.output.empty() && request.passes.empty())
    throw InputError(request.source, "'output_model_path' is missing", "Add it, or -o");
  if (plan.output.empty())
    throw InputError("usage", "-o is required", "See 'quantscope transform --help'");
  return plan;
}

Transformed run_transform(const config::TransformPlan& plan, const DataOptions& data,
                          const Host& host) {
  host.progress.report("Reading the model", 0, 0);
  const passes::History history =
      passes::apply_steps(load_document(host.files, plan.model), plan.steps, host);
  passes::Verification verified = passes::verify(history, data, host);

  Transformed result{.failure = verified.failure,
                     .analysis = {.samples = verified.samples,
                                  .outputs = std::move(verified.outputs),
                                  .passes = std::move(verified.passes)}};
  Analysis& analysis = result.analysis;
  Provenance& provenance = analysis.provenance;
  provenance.version = version();
  provenance.runtime = host.runtime.description();
  provenance.reference = summarize_reference(history.original);
  provenance.candidate = {std::string(file_name(plan.output)),
                          summarize_model(history.result.model).form,
                          "quantscope " + provenance.version};
  for (const Remarks& remarks : {verified.on_data, verified.remarks, plan.remarks}) {
    prepend(provenance.notes, remarks.notes);
    prepend(analysis.warnings, remarks.warnings);
  }
  analysis.verdict = verdict_on(analysis, result.failure);
  if (result.failure.empty())
    result.model = document_files(history.result, provenance.candidate.file);
  return result;
}

}  // namespace quantscope::jobs
