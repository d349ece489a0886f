#include "native/threads.h"

#include <thread>
#include <vector>

namespace quantscope {

void Threads::run(size_t workers, const std::function<void()>& work) const {
  std::vector<std::jthread> others;
  for (size_t i = 1; i < workers; ++i) others.emplace_back(work);
  work();
}

}  // namespace quantscope
