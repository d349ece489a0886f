#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string_view>

#include "core/base/files.h"
#include "core/base/runtime.h"

namespace quantscope::inline base {

/// Hears how far a job is. Calls never overlap, but may come from any worker.
class Progress {
 public:
  virtual ~Progress() = default;

  /// `total` is 0 for a stage of unknown length. Throws Cancelled to stop the job.
  virtual void report(std::string_view stage, size_t done, size_t total) = 0;
};

class Workers {
 public:
  virtual ~Workers() = default;

  virtual size_t count() const = 0;
  /// Calls `work`, which does not throw, on `workers` threads at once and waits for them all.
  virtual void run(size_t workers, const std::function<void()>& work) const = 0;
};

/// The workers of a host without threads.
class CallingThread final : public Workers {
 public:
  size_t count() const override { return 1; }
  void run(size_t /*workers*/, const std::function<void()>& work) const override { work(); }
};

/// All that the core asks of the program around it.
struct Host {
  const Runtime& runtime;
  const Files& files;
  const Workers& workers;
  Progress& progress;
  /// The bytes that a job may fill with the tensors of samples in flight.
  uint64_t tensor_memory;
};

}  // namespace quantscope::inline base
