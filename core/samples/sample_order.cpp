#include "core/samples/sample_order.h"

#include <algorithm>
#include <atomic>

namespace quantscope::inline samples {
namespace {

/// Unwinds a sample whose turn will never come.
struct Abandoned : std::exception {};

}  // namespace

void SampleOrder::run(const Workers& workers, size_t threads, size_t samples,
                      const std::function<void(size_t sample)>& work) {
  steps_.assign(samples, 0);
  failed_ = samples;
  size_t next = 0;
  std::exception_ptr failure;
  workers.run(std::clamp<size_t>(samples, 1, threads), [&] {
    std::unique_lock lock(mutex_);
    while (next < failed_) {
      const size_t sample = next++;
      lock.unlock();
      try {
        work(sample);
        enter(sample, kLastStep);
        lock.lock();
        steps_[sample] = kFinished;
      } catch (...) {
        lock.lock();
        if (sample < failed_) {
          failed_ = sample;
          failure = std::current_exception();
        }
      }
      moved_.notify_all();
    }
  });
  if (failure) std::rethrow_exception(failure);
}

void SampleOrder::enter(size_t sample, size_t step) {
  std::unique_lock lock(mutex_);
  await(lock, sample, step);
  steps_[sample] = step;
  moved_.notify_all();
}

void SampleOrder::leave(size_t sample) {
  const std::scoped_lock lock(mutex_);
  ++steps_[sample];
  moved_.notify_all();
}

void SampleOrder::await_earlier(size_t sample) {
  std::unique_lock lock(mutex_);
  await(lock, sample, kLastStep);
}

void SampleOrder::await(std::unique_lock<std::mutex>& lock, size_t sample, size_t step) {
  // The previous sample waited for its own predecessor, so it speaks for all earlier ones.
  moved_.wait(lock, [&] { return sample == 0 || steps_[sample - 1] > step || failed_ < sample; });
  if (failed_ < sample) throw Abandoned();
}

void run_together(const Workers& workers, size_t threads,
                  const std::vector<std::function<void()>>& tasks) {
  std::vector<std::exception_ptr> failures(tasks.size());
  std::atomic<size_t> next = 0;
  workers.run(std::clamp<size_t>(tasks.size(), 1, threads), [&] {
    for (size_t task = next++; task < tasks.size(); task = next++) {
      try {
        tasks[task]();
      } catch (...) {
        failures[task] = std::current_exception();
        next = tasks.size();
      }
    }
  });
  for (const std::exception_ptr& failure : failures) {
    if (failure) std::rethrow_exception(failure);
  }
}

}  // namespace quantscope::inline samples
