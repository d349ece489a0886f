#include <cstdlib>

#include "core/base/error.h"
#include "core/jobs/page_job.h"
#include "native/cli/commands/commands.h"
#include "native/platform/output_folder.h"
#include "native/platform/subprocess.h"

namespace quantscope::native {
namespace {

namespace fs = std::filesystem;

fs::path write_copy(const std::string& page, const std::string& output, const DiskFiles& files) {
  const bool names_file = extension(output) == ".html" || extension(output) == ".htm";
  fs::path path = names_file ? fs::path(output) : fs::path(output) / "index.html";
  const OutputFolder folder = folder_for_file(path, files).value();
  jobs::refuse_foreign_page(DiskFiles(), path);
  folder.write({{path.filename(), page}}, files);
  return path;
}

void open_in_browser(const fs::path& page, Caller& caller) {
  const char* chosen = std::getenv("BROWSER");
  Command command = split_command(chosen ? chosen : "").value_or(Command());
  if (command.empty()) command = {"xdg-open"};
  command.push_back(page);
  if (const std::optional<std::string> failure = failure_of(command, Chatter::discarded)) {
    caller.tell(command.front() + " " + *failure +
                ". Open the page in a browser yourself, or copy it with -o.");
  }
}

}  // namespace

bool run_command(const config::PageArguments& arguments, Caller& caller) {
  const DiskFiles files;
  fs::path path = caller.installation() / "web" / "index.html";
  if (files.kind(path) != PathKind::file)
    throw InputError(path.string(), "this build has no page", "Build it with './dev build'");
  if (arguments.output) path = write_copy(read_all(*files.open(path)), *arguments.output, files);
  caller.print((arguments.common.json ? jobs::page_json(path) : path.string()) + "\n");
  if (!arguments.output) open_in_browser(path, caller);
  return true;
}

}  // namespace quantscope::native
