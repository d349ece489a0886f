#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "core/base/host.h"
#include "core/run/runner.h"
#include "core/samples/samples.h"

namespace quantscope::inline run {

/// Runs one model for some of its tensors, within the host's memory. Threads may share it.
class Tap {
 public:
  /// The model must outlive it. It lowers the budget of the options if need be.
  Tap(const Model& model, std::vector<std::string> wanted, RunOptions options, const Host& host);

  /// How many samples may be under way at once.
  size_t threads() const { return threads_; }
  const Runner& runner() const { return *runner_; }

  using Visit = std::function<void(const std::string& name, const Tensor& tensor)>;
  /// Visits the tensors of numbers in the order in which they were wanted, and returns the names of
  /// the others. Throws InputError if the runtime fails.
  std::vector<std::string> run(const Sample& sample, const Visit& visit) const;

 private:
  const Model& model_;
  std::vector<std::string> wanted_;
  size_t threads_ = 1;
  std::unique_ptr<Runner> runner_;
};

}  // namespace quantscope::inline run
