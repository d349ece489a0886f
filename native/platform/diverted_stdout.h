#pragma once

#include <unistd.h>

#include <cstdio>

namespace quantscope::native {

/// While it lives, what is printed to stdout goes to stderr. Vendors' libraries chatter there,
/// which would break `--json`.
class DivertedStdout {
 public:
  DivertedStdout() : original_(dup(STDOUT_FILENO)) { dup2(STDERR_FILENO, STDOUT_FILENO); }
  DivertedStdout(const DivertedStdout&) = delete;
  DivertedStdout& operator=(const DivertedStdout&) = delete;
  ~DivertedStdout() {
    std::fflush(stdout);
    dup2(original_, STDOUT_FILENO);
    close(original_);
  }

 private:
  int original_;
};

}  // namespace quantscope::native
