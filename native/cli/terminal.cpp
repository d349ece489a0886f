#include "native/cli/terminal.h"

#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <iostream>

#include "core/base/error.h"
#include "core/report/text.h"
#include "native/cli/progress_line.h"
#include "native/platform/disk_files.h"
#include "native/platform/machine.h"

namespace quantscope::native {

std::filesystem::path Terminal::installation() const {
  return std::filesystem::canonical("/proc/self/exe").parent_path().parent_path();
}

report::TerminalStyle Terminal::style() const {
  const std::optional<size_t> columns = terminal_columns(STDOUT_FILENO);
  if (!columns) return {};
  const char* no_colour = std::getenv("NO_COLOR");
  return {.columns = *columns, .colour = !no_colour || *no_colour == '\0'};
}

std::unique_ptr<Progress> Terminal::progress(bool quiet) const {
  return std::make_unique<ProgressLine>(quiet);
}

void Terminal::print(std::string_view text) {
  if ((std::cout << text).flush()) return;
  // A reader that has closed the pipe wants no more.
  if (errno != EPIPE)
    throw InputError("standard output", last_system_error(), "Send the results elsewhere");
  std::cout.clear();
}

// Names from files must not steer the terminal.
void Terminal::tell(std::string_view line) { std::cerr << report::printable(line) << '\n'; }

}  // namespace quantscope::native
