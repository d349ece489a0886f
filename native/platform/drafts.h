// A result gets its name only once it is whole.

#pragma once

#include <array>
#include <csignal>
#include <filesystem>

namespace quantscope::native {

/// A hidden name beside the target. Removes what killed runs left under such names.
std::filesystem::path draft_path(const std::filesystem::path& target);

/// While it lives, a signal that would end the program waits, so that no draft stays behind.
class HeldSignals {
 public:
  HeldSignals();
  HeldSignals(const HeldSignals&) = delete;
  HeldSignals& operator=(const HeldSignals&) = delete;
  ~HeldSignals();

 private:
  static constexpr std::array kSignals = {SIGINT, SIGTERM, SIGHUP};

  std::array<bool, kSignals.size()> is_held_{};
};

}  // namespace quantscope::native
