#include <format>

#include "core/base/error.h"
#include "core/jobs/init_job.h"
#include "native/cli/commands/commands.h"
#include "native/platform/output_folder.h"

namespace quantscope::native {

bool run_command(const config::InitArguments& arguments, Caller& caller) {
  namespace fs = std::filesystem;
  const DiskFiles files;
  const fs::path root = fs::absolute(arguments.output).lexically_normal();
  const OutputFolder folder(arguments.output);
  if (!arguments.force && files.kind(root) == PathKind::folder && !files.list(root).empty()) {
    throw InputError("-o " + arguments.output, "the folder is not empty",
                     "Give a new one, or replace the project's files with --force");
  }
  config::InitRequest request = arguments.request;
  request.current_folder = fs::current_path();
  request.model = fs::absolute(request.model).lexically_normal();
  request.folder = root;
  request.program = caller.installation() / "bin" / "quantscope";

  std::vector<NamedBytes> project = jobs::run_init(request, files);
  // A list that the user has filled is worth more than a placeholder.
  std::erase_if(project, [&](const NamedBytes& file) {
    return file.name.starts_with(jobs::kListFolder) && file.bytes.starts_with('#') &&
           files.kind(root / file.name) == PathKind::file;
  });
  OutputFolder(root / jobs::kOutputFolder).write({}, files);
  if (request.mode == "int8" || !request.data.empty())
    OutputFolder(root / jobs::kListFolder).write({}, files);
  folder.write(project, files);
  std::error_code ignored;
  fs::permissions(root / jobs::kDemoScript,
                  fs::perms::owner_exec | fs::perms::group_exec | fs::perms::others_exec,
                  fs::perm_options::add, ignored);

  if (arguments.common.json) {
    caller.print(jobs::to_json(project) + "\n");
  } else if (!arguments.common.quiet) {
    caller.tell(std::format("Wrote a project to {}. Follow its README.md, and run {}",
                            arguments.output,
                            (fs::path(arguments.output) / jobs::kDemoScript).string()));
  }
  return true;
}

}  // namespace quantscope::native
