#pragma once

#include <chrono>
#include <optional>
#include <string>

#include "core/base/host.h"

namespace quantscope::native {

/// Progress on stderr, with the time left: one line that is rewritten on a terminal, and a line now
/// and then in a log.
class ProgressLine final : public Progress {
 public:
  explicit ProgressLine(bool quiet);
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;
  ~ProgressLine() override;

  void report(std::string_view stage, size_t done, size_t total) override;

 private:
  using Clock = std::chrono::steady_clock;

  bool quiet_;
  std::optional<size_t> columns_;
  std::string stage_;
  Clock::time_point stage_began_;
  Clock::time_point last_shown_;
};

}  // namespace quantscope::native
