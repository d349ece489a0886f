#pragma once

#include <condition_variable>
#include <cstddef>
#include <exception>
#include <functional>
#include <limits>
#include <mutex>
#include <vector>

#include "core/base/host.h"

namespace quantscope::inline samples {

/// Spreads samples over workers, yet lets them reach each shared tally in their own order: floating
/// point sums then do not depend on the number of threads, and no thread needs tallies of its own.
class SampleOrder {
 public:
  static constexpr size_t kLastStep = std::numeric_limits<size_t>::max() - 1;

  /// Calls `work` for each sample. After a failure, no more are started, and the exception of the
  /// earliest failed sample is rethrown.
  void run(const Workers& workers, size_t threads, size_t samples,
           const std::function<void(size_t sample)>& work);

  /// Waits until every earlier sample is past `step`. Until the sample moves on, what belongs to
  /// that step is its alone. Its steps must not decrease.
  void enter(size_t sample, size_t step);
  /// Hands the present step to the next sample, before the work that leads up to a later one.
  void leave(size_t sample);
  /// Waits until every earlier sample is finished, without leaving the present step.
  void await_earlier(size_t sample);

 private:
  static constexpr size_t kFinished = kLastStep + 1;

  void await(std::unique_lock<std::mutex>& lock, size_t sample, size_t step);

  std::mutex mutex_;
  std::condition_variable moved_;
  std::vector<size_t> steps_;  ///< per sample: it is past all steps before this one
  size_t failed_ = 0;          ///< the earliest sample that threw, or the number of samples
};

/// Runs independent tasks on the workers, and rethrows the exception of the earliest that failed.
void run_together(const Workers& workers, size_t threads,
                  const std::vector<std::function<void()>>& tasks);

}  // namespace quantscope::inline samples
