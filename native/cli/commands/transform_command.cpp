#include "core/analysis/json.h"
#include "core/base/error.h"
#include "core/config/model_inputs.h"
#include "core/config/pass_config.h"
#include "core/jobs/pass_list.h"
#include "core/jobs/transform_job.h"
#include "core/report/formats/terminal.h"
#include "core/report/pass_report.h"
#include "native/cli/commands/commands.h"
#include "native/cli/commands/gates.h"
#include "native/cli/commands/local_host.h"
#include "native/platform/output_folder.h"

namespace quantscope::native {

bool run_command(const config::TransformArguments& arguments, Caller& caller) {
  const config::CommonArguments& common = arguments.common;
  if (arguments.lists) {
    caller.print(common.json ? jobs::pass_list_json() + "\n"
                             : report::terminal_report(jobs::pass_list(), caller.style()));
    return true;
  }

  // All that can be refused is refused before the long part.
  const DiskFiles files(caller.files_in_memory());
  const Gates gates(common, files);
  const config::TransformPlan plan = jobs::plan_transform(arguments.request, files);
  if (files.kind(plan.model) == PathKind::file) files.open(plan.model);
  const OutputFolder folder = folder_for_file(plan.output, files).value();
  DataOptions data = arguments.request.data;
  config::apply_input_data(files, plan.model, arguments.inputs.input_data, data);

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

}  // namespace quantscope::native
