#include "native/platform/threads.h"

#include <new>
#include <system_error>
#include <thread>
#include <vector>

namespace quantscope::native {

void Threads::run(size_t workers, const std::function<void()>& work) const {
  std::vector<std::jthread> others;
  try {
    for (size_t i = 1; i < workers; ++i) others.emplace_back(work);
  } catch (const std::system_error&) {
    throw std::bad_alloc();  // there is no room for another thread's stack
  }
  work();
}

}  // namespace quantscope::native
