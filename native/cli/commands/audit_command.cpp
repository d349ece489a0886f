#include <filesystem>

#include "core/analysis/json.h"
#include "core/analysis/redact.h"
#include "core/base/error.h"
#include "core/config/model_inputs.h"
#include "core/jobs/audit_job.h"
#include "core/report/formats/terminal.h"
#include "core/report/report_files.h"
#include "native/cli/commands/commands.h"
#include "native/cli/commands/gates.h"
#include "native/cli/commands/local_host.h"
#include "native/cli/commands/side_files.h"
#include "native/platform/output_folder.h"

namespace quantscope::native {

bool run_command(const config::AuditArguments& arguments, Caller& caller) {
  const config::CommonArguments& common = arguments.common;
  config::AuditRequest request = arguments.request;
  DiskFiles files(caller.files_in_memory());
  config::apply_input_data(files, request.model, arguments.inputs.input_data, request.data);

  // All that can be refused is refused before the long part.
  const Gates gates(common, files);
  for (const std::string& input : {request.model, request.encodings, request.target}) {
    if (files.kind(input) == PathKind::file) files.open(input);
  }
  const std::optional<OutputFolder> reports(arguments.output);
  if (reports) reports->refuse_inputs(report::kReportFileNames.front(), files);
  const auto fixed = folder_for_file(request.fix, files);
  const auto encodings = folder_for_file(request.encodings_to_write, files);

  jobs::Audit audit = LocalHost(common, files, caller).run([&](const Host& host) {
    return jobs::run_audit(request, host);
  });
  if (fixed) fixed->write(audit.fixed, files);
  if (encodings) write_side_files(*encodings, audit.encodings, files);

  if (!common.json) caller.print(report::terminal_report(audit.analysis, caller.style()));
  const Analysis analysis = common.redact ? redacted(audit.analysis) : std::move(audit.analysis);
  caller.receive(analysis, request.fix);
  if (common.json)
    caller.print(to_json(analysis, common.detail ? JsonDetail::full : JsonDetail::summary) + "\n");
  if (reports) reports->write(report::report_files(analysis, caller.viewer()), files);
  for (const std::string& path : {request.fix, request.encodings_to_write}) {
    if (!path.empty() && !common.quiet) caller.tell("Wrote " + path);
  }
  if (reports && !common.quiet)
    caller.tell("Wrote the reports. Open " + (reports->path() / "report.html").string());
  return gates.pass(analysis, caller);
}

}  // namespace quantscope::native
