#pragma once

#include <functional>
#include <string>

#include "core/base/files.h"
#include "core/base/runtime.h"

namespace quantscope::inline base {

/// A runtime that can also save a graph as it has optimized it. ONNX Runtime Web cannot.
class OptimizingRuntime : public Runtime {
 public:
  using Read = std::function<void(const Files& files, const std::string& path)>;

  /// At the level that keeps to ONNX's own operators. The file lasts while `read` runs.
  virtual void optimize(const SessionRequest& request, const Read& read) const = 0;
};

}  // namespace quantscope::inline base
