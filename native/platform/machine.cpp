#include "native/platform/machine.h"

#include <sched.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <limits>
#include <thread>

#ifdef __GLIBC__
#include <malloc.h>
#endif

namespace quantscope::native {

size_t usable_cores() {
  cpu_set_t allowed;
  size_t cores = sched_getaffinity(0, sizeof(allowed), &allowed) == 0
                     ? static_cast<size_t>(CPU_COUNT(&allowed))
                     : std::thread::hardware_concurrency();
  size_t quota = 0;
  size_t period = 0;
  if (std::ifstream("/sys/fs/cgroup/cpu.max") >> quota >> period && period > 0) {
    cores = std::min(cores, (quota + period - 1) / period);
  }
  return std::max<size_t>(cores, 1);
}

uint64_t usable_memory() {
  const auto installed =
      static_cast<uint64_t>(sysconf(_SC_PHYS_PAGES)) * static_cast<uint64_t>(sysconf(_SC_PAGESIZE));
  uint64_t limit = 0;
  return std::ifstream("/sys/fs/cgroup/memory.max") >> limit ? std::min(installed, limit)
                                                             : installed;
}

std::optional<size_t> terminal_columns(int descriptor) {
  constexpr size_t kUsualColumns = 80;
  winsize size{};
  if (ioctl(descriptor, TIOCGWINSZ, &size) != 0) return std::nullopt;
  return size.ws_col > 0 ? size.ws_col : kUsualColumns;
}

void tune_allocator() {
#ifdef __GLIBC__
  constexpr int kLargestMmapThreshold = 32 << 20;
  mallopt(M_MMAP_THRESHOLD, kLargestMmapThreshold);
  mallopt(M_TRIM_THRESHOLD, std::numeric_limits<int>::max());
  // Other threads' own heaps give memory back whatever the threshold.
  mallopt(M_ARENA_MAX, 1);
  // Small blocks that wait to be joined are out of the cache by then, on a large graph.
  mallopt(M_MXFAST, 0);
#endif
}

}  // namespace quantscope::native
