#include "native/platform/drafts.h"

#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <format>

#include "core/base/strings.h"

namespace quantscope::native {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kSuffix = ".part";

std::atomic<int> waiting_signal = 0;

void hold(int signal) { waiting_signal = signal; }

bool is_abandoned(std::string_view name, std::string_view prefix) {
  if (!name.starts_with(prefix) || !name.substr(prefix.size()).ends_with(kSuffix)) return false;
  name.remove_prefix(prefix.size());
  name.remove_suffix(kSuffix.size());
  const int64_t writer = parse_integer(name).value_or(0);
  if (writer <= 0 || writer > INT32_MAX) return false;
  // In a container, each run may have the same process ID.
  return writer == getpid() || (kill(static_cast<pid_t>(writer), 0) != 0 && errno == ESRCH);
}

}  // namespace

fs::path draft_path(const fs::path& target) {
  const std::string prefix = std::format(".{}.", target.filename().string());
  std::error_code ignored;
  const fs::path folder = target.has_parent_path() ? target.parent_path() : ".";
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, ignored)) {
    if (is_abandoned(entry.path().filename().string(), prefix)) fs::remove_all(entry, ignored);
  }
  return target.parent_path() / std::format("{}{}{}", prefix, getpid(), kSuffix);
}

HeldSignals::HeldSignals() {
  for (size_t i = 0; i < kSignals.size(); ++i) {
    struct sigaction present{};
    is_held_[i] = sigaction(kSignals[i], nullptr, &present) == 0 && present.sa_handler == SIG_DFL;
    if (is_held_[i]) std::signal(kSignals[i], hold);
  }
}

HeldSignals::~HeldSignals() {
  for (size_t i = 0; i < kSignals.size(); ++i) {
    if (is_held_[i]) std::signal(kSignals[i], SIG_DFL);
  }
  if (const int signal = waiting_signal.exchange(0)) std::raise(signal);
}

}  // namespace quantscope::native
