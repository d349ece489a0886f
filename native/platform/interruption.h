#pragma once

#include <csignal>

#include "core/base/host.h"

namespace quantscope::native {

/// While it lives, the first Ctrl-C becomes one Cancelled at the next report of progress. The
/// second ends the program as usual.
class Interruption final : public Progress {
 public:
  explicit Interruption(Progress& listener);
  Interruption(const Interruption&) = delete;
  Interruption& operator=(const Interruption&) = delete;
  ~Interruption() override;

  void report(std::string_view stage, size_t done, size_t total) override;

 private:
  Progress& listener_;
  struct sigaction before_{};
};

}  // namespace quantscope::native
