#include "core/analysis/json.h"
#include "core/base/error.h"
#include "core/graph/onnx_file.h"
#include "core/jobs/input_files.h"
#include "core/jobs/pass_config.h"
#include "core/jobs/pass_list.h"
#include "core/report/pass_report.h"
#include "core/report/terminal.h"
#include "native/commands.h"
#include "native/gates.h"
#include "native/local_host.h"
#include "native/output_folder.h"

namespace quantscope {

bool run_command(const TransformArguments& arguments, Caller& caller) {
  const CommonArguments& common = arguments.common;
  if (arguments.lists) {
    caller.print(common.json ? jobs::pass_list_json() + "\n"
                             : report::terminal_report(jobs::pass_list(), caller.style()));
    return true;
  }
  if (arguments.request.source.empty())
    throw InputError("usage", "CONFIG or MODEL is required", "See 'quantscope transform --help'");

  // All that can be refused is refused before the long part.
  const DiskFiles files;
  const Gates gates(common, files);
  const jobs::TransformPlan plan = jobs::plan_transform(arguments.request, files);
  if (files.kind(plan.model) == PathKind::file) files.open(plan.model);
  const OutputFolder folder = folder_for_file(plan.output, files).value();
  DataOptions data = arguments.request.data;
  if (!arguments.inputs.input_data.empty()) {
    data.data = jobs::data_in_input_order(files, jobs::inputs_of(load_model(files, plan.model)),
                                          arguments.inputs.input_data);
  }

  const jobs::Transformed result = LocalHost(common, files, caller).run([&](const Host& host) {
    return jobs::run_transform(plan, data, host);
  });
  if (result.failure.empty()) folder.write(result.model, files);
  caller.receive(result.analysis, result.failure.empty() ? plan.output : "");
  caller.print(common.json
                   ? to_json(result.analysis, JsonDetail::summary) + "\n"
                   : report::terminal_report(report::pass_report(result.analysis), caller.style()));
  if (!result.failure.empty()) {
    caller.tell(result.analysis.verdict.summary);
    return false;
  }
  if (!common.quiet) caller.tell("Wrote " + plan.output);
  return gates.pass(result.analysis, caller);
}

}  // namespace quantscope
