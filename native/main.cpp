#include <csignal>
#include <vector>

#include "native/command_line.h"
#include "native/machine.h"
#include "native/terminal.h"

int main(int count, char** words) {
  using namespace quantscope;
  tune_allocator();
  // A limit on the size of files is then reported like a full disk.
  std::signal(SIGXFSZ, SIG_IGN);
  // A reader that has left, such as `head`, must not cost the files. Unlike SIG_IGN, a handler is
  // not inherited by the programs that we start.
  std::signal(SIGPIPE, [](int /*signal*/) {});
  Terminal terminal;
  const Conclusion conclusion =
      run_command_line(std::vector<std::string>(words + 1, words + count), {}, terminal);
  if (!conclusion.error.empty()) terminal.tell("quantscope: " + conclusion.error);
  return static_cast<int>(conclusion.ending);
}
