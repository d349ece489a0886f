#include "native/platform/interruption.h"

#include <atomic>

#include "core/base/error.h"

namespace quantscope::native {
namespace {

std::atomic<bool> is_pending = false;

void note_interrupt(int /*signal*/) { is_pending = true; }

}  // namespace

Interruption::Interruption(Progress& listener) : listener_(listener) {
  struct sigaction action{};
  action.sa_handler = note_interrupt;
  action.sa_flags = static_cast<int>(SA_RESETHAND | SA_RESTART);
  sigaction(SIGINT, &action, &before_);
}

Interruption::~Interruption() { sigaction(SIGINT, &before_, nullptr); }

void Interruption::report(std::string_view stage, size_t done, size_t total) {
  if (is_pending.exchange(false)) throw Cancelled();
  listener_.report(stage, done, total);
}

}  // namespace quantscope::native
