#pragma once

#include <memory>
#include <optional>

#include "core/config/common_arguments.h"
#include "native/ort/onnx_runtime.h"
#include "native/platform/caller.h"
#include "native/platform/disk_files.h"
#include "native/platform/diverted_stdout.h"
#include "native/platform/interruption.h"
#include "native/platform/threads.h"

namespace quantscope::native {

/// This machine as the host of jobs. In Quantscope's own process, nothing reaches standard output
/// while it lives.
class LocalHost {
 public:
  /// Throws InputError if the runtime or one of its libraries does not load.
  LocalHost(const config::CommonArguments& common, const DiskFiles& files, const Caller& caller);

  /// Calls `job` with a Host, and returns its result.
  template <typename Job>
  auto run(Job job) const {
    return job(host_with(*caller_.progress(quiet_)));
  }

  /// For a job that has something to save or to clear away: Ctrl-C cancels it, and does not end the
  /// program.
  template <typename Job>
  auto run_interruptibly(Job job) const {
    if (!caller_.owns_process()) return run(job);
    const std::unique_ptr<Progress> progress = caller_.progress(quiet_);
    Interruption interruption(*progress);
    return job(host_with(interruption));
  }

 private:
  Host host_with(Progress& progress) const {
    return {*runtime_, files_, threads_, progress, memory_};
  }

  std::optional<DivertedStdout> diverted_;
  const DiskFiles& files_;
  const Caller& caller_;
  std::unique_ptr<Runtime> runtime_;
  Threads threads_;
  uint64_t memory_;
  bool quiet_;
};

}  // namespace quantscope::native
