#include "native/cli/progress_line.h"

#include <unistd.h>

#include <format>
#include <iostream>

#include "native/platform/machine.h"

namespace quantscope::native {
namespace {

using namespace std::chrono_literals;

constexpr std::string_view kClearLine = "\r\033[K";

std::string in_words(std::chrono::duration<double> time) {
  const int64_t seconds = std::chrono::ceil<std::chrono::seconds>(time).count();
  if (seconds < 100) return std::format("{} s", seconds);
  const int64_t minutes = (seconds + 30) / 60;
  if (minutes < 100) return std::format("{} min", minutes);
  return std::format("{} h {} min", minutes / 60, minutes % 60);
}

}  // namespace

ProgressLine::ProgressLine(bool quiet) : quiet_(quiet), columns_(terminal_columns(STDERR_FILENO)) {}

ProgressLine::~ProgressLine() {
  if (columns_ && !stage_.empty()) std::cerr << kClearLine;
}

void ProgressLine::report(std::string_view stage, size_t done, size_t total) {
  if (quiet_) return;
  const Clock::time_point now = Clock::now();
  if (stage != stage_) {
    stage_ = stage;
    stage_began_ = now;
  } else if (now - last_shown_ < (columns_ ? 100ms : 5000ms)) {
    return;
  }
  last_shown_ = now;

  std::string line = stage_;
  if (total > 0) line += std::format(": {} of {}", done, total);
  if (done > 0 && done < total) {
    const double share_left = static_cast<double>(total - done) / static_cast<double>(done);
    line += std::format(", about {} left", in_words((now - stage_began_) * share_left));
  }
  std::cerr << (columns_ ? std::string(kClearLine) + line.substr(0, *columns_ - 1) : line + "\n");
}

}  // namespace quantscope::native
