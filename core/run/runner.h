#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <limits>
#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

#include "core/base/runtime.h"
#include "core/graph/graph.h"
#include "core/run/simulator.h"

namespace quantscope::inline run {

/// The runtime would not even load the model, whatever the data.
class ModelRefused : public RuntimeError {
 public:
  using RuntimeError::RuntimeError;
};

/// Likewise, with the model on a provider.
class ProviderRefused : public ModelRefused {
 public:
  using ModelRefused::ModelRefused;
};

struct RunOptions {
  /// Let the runtime fuse Q/DQ nodes into integer kernels, as in deployment.
  bool fusion = false;
  bool optimize = true;
  /// The bytes of wanted tensors that one segment may yield.
  uint64_t segment_bytes = std::numeric_limits<uint64_t>::max();
  /// On the runtime's provider, which gets the graph as it is: uncut, and with fixed input shapes.
  bool on_provider = false;
  /// Computes what it can in the runtime's place. It need not outlive the Runner's construction.
  const Simulator* simulator = nullptr;
};

/// Runs a model and hands out the tensors that are wanted of it. The graph runs uncut if they fit
/// the budget, and otherwise in segments that end at wanted tensors. Threads share a Runner, and
/// each runs its samples through a Pass of its own.
class Runner {
 public:
  /// Gives the tensor for one of the model's inputs.
  using Feed = std::function<Tensor(const std::string& input)>;
  class Pass;

  /// `wanted` is in the order in which the tensors will be asked for.
  Runner(const Runtime& runtime, const Model& model, const std::vector<std::string>& wanted,
         const RunOptions& options);
  ~Runner();

  /// All wanted tensors at once. A Pass hands them out one by one, in less memory.
  TensorMap run(const TensorMap& inputs) const;

  /// Whether the runtime accepted a segment only with its optimizations off.
  bool ran_unoptimized() const { return ran_unoptimized_; }
  /// Whether a simulator computes any of the graph.
  bool is_simulated() const { return !kernels_.empty(); }
  /// On a provider, of the latest session. Not while a pass runs.
  std::optional<Placement> placement() const;

 private:
  struct Segment;

  std::unique_ptr<Session> create_session(const Model& model) const;
  std::vector<RawTensor> run(Segment& segment, std::span<const NamedTensor> inputs) const;

  const Runtime& runtime_;
  RunOptions options_;
  Kernels kernels_;
  std::vector<std::string> wanted_;
  TensorMap constants_;  ///< those that are wanted
  std::vector<std::unique_ptr<Segment>> segments_;
  std::unordered_map<std::string, size_t> segment_of_;
  /// For each tensor, the segments that read it, plus one if it is wanted.
  std::unordered_map<std::string, size_t> uses_;
  mutable std::atomic<bool> ran_unoptimized_ = false;
};

/// One sample's way through a Runner. Segments run when their tensors are first asked for.
/// Throws RuntimeError if the runtime refuses.
class Runner::Pass {
 public:
  Pass(const Runner& runner, Feed feed);
  /// `inputs` must outlive the pass.
  Pass(const Runner& runner, const TensorMap& inputs);

  /// Runs the first segment now, rather than when it is first needed.
  void start();
  /// A wanted tensor that has not been dropped.
  Tensor get(const std::string& name);
  /// Says, once, that a wanted tensor will not be asked for any more.
  void drop(const std::string& name) { release(name); }
  /// Takes an input from the feed now if it is still needed, so that the feed may let go of it.
  void fetch(const std::string& input);

 private:
  void run_next_segment();
  void release(const std::string& name);

  const Runner& runner_;
  Feed feed_;
  size_t next_segment_ = 0;
  std::unordered_map<std::string, size_t> uses_left_;
  std::unordered_map<std::string, Tensor> tensors_;
};

/// Unless it is known to hold strings, or to be a sequence or a map: no runtime hands those out.
bool holds_numbers(const Graph& graph, const std::string& name);

/// The likely size of each named tensor, from `graph.types`. One of unknown shape is taken to be
/// as large as the largest tensor that it is computed from.
std::vector<uint64_t> estimate_bytes(const Graph& graph, std::span<const std::string> names);

}  // namespace quantscope::inline run
