#include "core/analysis/bundle.h"
#include "core/base/error.h"
#include "core/dumps/open_dump.h"
#include "core/jobs/inspect_job.h"
#include "core/jobs/report_job.h"
#include "core/jobs/survey_job.h"
#include "core/report/report_files.h"
#include "native/cli/commands/commands.h"
#include "native/cli/commands/local_host.h"
#include "native/platform/disk_files.h"
#include "native/platform/output_folder.h"

namespace quantscope::native {

namespace {

void write_survey(const config::InspectArguments& arguments, const DiskFiles& files,
                  Caller& caller) {
  if (dumps::is_dump(files, arguments.path) || extension(arguments.path) == ".qscope") {
    throw InputError("-o", "it writes the view of a model, and this is none", "Leave it out");
  }
  const OutputFolder folder(*arguments.output);
  const auto [bundle_name, page_name, markdown_name, csv_name] = report::kReportFileNames;
  const std::string old = folder.path() / bundle_name;
  if (files.kind(old) != PathKind::missing &&
      jobs::load_analysis(DiskFiles(), old).verdict.status != Status::unmeasured) {
    throw InputError(old, "it holds a comparison, which would be lost", "Give -o another folder");
  }
  const Analysis analysis = LocalHost(arguments.common, files, caller).run([&](const Host& host) {
    return jobs::run_survey(arguments.path, host);
  });
  const std::string bundle = write_bundle(analysis);
  folder.write({{std::string(bundle_name), bundle},
                {std::string(page_name), report::report_page(analysis, bundle, caller.viewer())}},
               files);
  if (caller.viewer().empty()) caller.tell(kNoViewer);
  if (!arguments.common.quiet)
    caller.tell("Wrote the view. Open " + (folder.path() / page_name).string());
}

}  // namespace

bool run_command(const config::InspectArguments& arguments, Caller& caller) {
  const DiskFiles files;
  const jobs::Inspection inspection =
      jobs::run_inspect(files, arguments.path, arguments.side_files);
  if (arguments.output) write_survey(arguments, files, caller);
  caller.print(arguments.common.json
                   ? inspection.json + "\n"
                   : report::terminal_report(inspection.sections, caller.style()));
  return true;
}

}  // namespace quantscope::native
