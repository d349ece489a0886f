#include "core/analysis/bundle.h"
#include "core/analysis/json.h"
#include "core/analysis/judging/gate.h"
#include "core/analysis/redact.h"
#include "core/config/model_inputs.h"
#include "core/jobs/tune_job.h"
#include "core/report/formats/csv.h"
#include "core/report/report_files.h"
#include "native/cli/commands/commands.h"
#include "native/cli/commands/gates.h"
#include "native/cli/commands/local_host.h"
#include "native/platform/output_folder.h"

namespace quantscope::native {
namespace {

/// For a goal that is not met. It starts with a space, or is empty.
std::string next_step(const config::TuneRequest& request, const Analysis& analysis) {
  const Tuning& tuning = analysis.tuning.value();
  const auto chosen = std::ranges::find(tuning.curve, true, &Attempt::chosen);
  if (chosen != tuning.curve.end() && chosen->figure &&
      Gate(tuning.goal).holds_for(*chosen->figure))
    return " It met the goal on the search's own samples, so give more samples or a stricter goal.";
  if (!request.allow.empty() || analysis.target || !tuning.stopped.empty()) return "";
  return " With --allow float, dynamic or float16, the search may leave static integers.";
}

}  // namespace

bool run_command(const config::TuneArguments& arguments, Caller& caller) {
  const config::CommonArguments& common = arguments.common;
  const DiskFiles files(caller.files_in_memory());
  const Gates gates(common, files);
  config::TuneRequest request = arguments.request;
  config::QuantizeRequest& start = request.start;
  start.metric = common.metric;
  request.redact = common.redact;
  config::apply_input_data(files, start.model, arguments.inputs.input_data, start.data);

  // All that can be refused is refused before the long part.
  const std::filesystem::path output = start.output;
  if (extension(start.output) != ".onnx" || files.kind(start.output) == PathKind::folder) {
    throw InputError("-o " + start.output, "it does not name a model",
                     "Give a file that ends in .onnx");
  }
  const std::string stem = output.stem();
  const OutputFolder folder(output.has_parent_path() ? output.parent_path() : ".");
  for (const std::string& input : {start.model, start.amend}) {
    if (files.kind(input) == PathKind::file) files.open(input);
  }
  folder.refuse_inputs(output.filename().string(), files);
  folder.refuse_inputs(output.stem().string() + ".qscope", files);

  jobs::Tuned result = LocalHost(common, files, caller).run_interruptibly([&](const Host& host) {
    return jobs::run_tune(request, host);
  });
  const std::string text = report::terminal_report(result.analysis, caller.style());
  const Analysis analysis = common.redact ? redacted(result.analysis) : std::move(result.analysis);
  const std::string bundle = write_bundle(analysis);
  const std::string models = folder.paths_of_models(result.model);
  std::vector<NamedBytes> written = std::move(result.model);
  written.push_back({stem + "_config.json", result.config});
  written.push_back({stem + "_curve.csv", report::curve_csv(analysis)});
  written.push_back({stem + ".qscope", bundle});
  written.push_back(
      {stem + "_report.html", report::report_page(analysis, bundle, caller.viewer())});
  folder.write(written, files);
  caller.receive(analysis, output);
  caller.print(
      common.json ? to_json(analysis, common.detail ? JsonDetail::full : JsonDetail::summary) + "\n"
                  : text);
  const std::string beside = output.parent_path() / stem;
  if (!common.quiet) {
    caller.tell("Wrote " + models + ", which 'quantscope quantize -c " + beside +
                "_config.json' makes again" +
                (common.redact ? ", given the models and the data flags" : "") + ". Open " +
                beside + "_report.html");
  }
  const Tuning& tuning = analysis.tuning.value();
  if (!tuning.met) {
    const bool is_broken = analysis.verdict.status == Status::broken;
    caller.tell("--goal '" + tuning.goal + "' is not met" +
                (is_broken ? ", as the result is broken. " : ". ") + "The best that was found is " +
                models + "." + next_step(request, analysis));
  }
  return gates.pass(analysis, caller) && tuning.met;
}

}  // namespace quantscope::native
