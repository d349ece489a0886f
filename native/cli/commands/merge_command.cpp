#include <format>

#include "core/base/error.h"
#include "core/base/strings.h"
#include "core/jobs/shards/merge_job.h"
#include "native/cli/commands/commands.h"
#include "native/platform/output_folder.h"

namespace quantscope::native {
namespace {

void write_statistics(const config::MergeArguments& arguments, const jobs::ShardSet& set,
                      const DiskFiles& files, Caller& caller) {
  const config::CommonArguments& common = arguments.common;
  const std::string path = arguments.output.value_or("");
  if (extension(path) != ".qstats")
    throw InputError("-o", "the shards of a calibration merge into a file of statistics",
                     "Give -o FILE.qstats");
  if (common.needs_analysis()) {
    throw InputError("--fail-if, --baseline, --detail, --redact",
                     "a calibration has no analysis for them",
                     "Give them to 'quantscope quantize --statistics'");
  }
  const OutputFolder folder = folder_for_file(path, files).value();
  const jobs::MergedCalibration merged = jobs::merge_calibration(set);
  folder.write({{std::string(file_name(path)), merged.statistics}}, files);
  if (common.json) caller.print(merged.json() + "\n");
  if (!common.quiet) {
    caller.tell(
        std::format("Wrote the statistics of {}. Run the shards' command again, with --statistics "
                    "{} in place of --shard.",
                    counted(merged.samples, "sample"), path));
  }
}

}  // namespace

bool run_command(const config::MergeArguments& arguments, Caller& caller) {
  const DiskFiles files(caller.files_in_memory());
  const jobs::ShardSet set = jobs::open_shards(arguments.shards, files);
  if (set.identity.kind == jobs::ShardKind::calibration) {
    write_statistics(arguments, set, files, caller);
    return true;
  }
  const config::CompareRequest request = jobs::request_to_merge(set);
  for (const std::string& model : {request.reference, request.candidate}) {
    if (files.kind(model) != PathKind::missing) continue;
    throw InputError(model, "the shards compared this model, and it is not here",
                     "Merge in a folder from which their models and data have the same paths");
  }
  return run_command(
      config::CompareArguments{
          .common = arguments.common, .request = request, .output = arguments.output},
      caller);
}

}  // namespace quantscope::native
