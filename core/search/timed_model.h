#pragma once

#include <chrono>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "core/base/runtime.h"
#include "core/graph/graph.h"

namespace quantscope::search {

/// One call of one of the runtime's kernels.
struct KernelCall {
  std::string node;  ///< after the runtime's rewrites
  std::string op_type;
  double microseconds = 0;
};

/// A model in a session with the runtime's default options. Its members throw RuntimeError.
class TimedModel {
 public:
  /// Runs it once, which also readies its weights.
  TimedModel(Model model, const TensorMap& inputs, const Runtime& runtime, bool profiles = false);

  /// Of one more run, for a model that `profiles`. Only once, and before any timing.
  std::vector<KernelCall> profile();
  /// Runs the models in turns for a short while, so that a busy machine slows all alike.
  static void time(std::span<TimedModel* const> models);
  double fastest_ms() const { return fastest_.count(); }

 private:
  using Milliseconds = std::chrono::duration<double, std::milli>;

  void run() const { session_->run(inputs_, outputs_); }

  std::unique_ptr<Session> session_;
  std::vector<NamedTensor> inputs_;
  std::vector<std::string> outputs_;
  Milliseconds fastest_ = Milliseconds::max();
};

}  // namespace quantscope::search
