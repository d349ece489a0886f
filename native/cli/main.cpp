#include <csignal>
#include <vector>

#include "native/cli/command_line.h"
#include "native/cli/commands/run.h"
#include "native/cli/terminal.h"
#include "native/platform/machine.h"

int main(int count, char** words) {
  using namespace quantscope::native;
  tune_allocator();
  // A limit on the size of files is then reported like a full disk.
  std::signal(SIGXFSZ, SIG_IGN);
  // A reader that has left, such as `head`, must not cost the files. Unlike SIG_IGN, a handler is
  // not inherited by the programs that we start.
  std::signal(SIGPIPE, [](int /*signal*/) {});
  Terminal terminal;
  const Conclusion conclusion = conclusion_of([&] {
    return run_command_line(std::vector<std::string>(words + 1, words + count), terminal);
  });
  if (!conclusion.error.empty()) terminal.tell("quantscope: " + conclusion.error);
  return static_cast<int>(conclusion.ending);
}
