#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "core/graph/graph.h"

namespace quantscope::inline run {

/// Lets a series of similar Q/DQ models run only from where each differs from an earlier one. It
/// keeps the outputs of QuantizeLinear nodes: they are small, and no kernel computes across them,
/// so a cut there changes no result. A model goes through `prepare`, and then each sample
/// through `add_inputs` and `keep`, which threads may call for different samples at once.
class ActivationCache {
 public:
  /// It keeps no more than `room` bytes for all samples together.
  ActivationCache(size_t samples, uint64_t room) : kept_(samples), room_(room) {}

  /// The part of the model that has to run. Its outputs are the model's, and then `wanted()`.
  Model prepare(const Model& model);
  /// What the model has in common with the one before, and the next is likely to have too.
  const std::vector<std::string>& wanted() const { return wanted_; }

  void add_inputs(size_t sample, TensorMap& inputs) const;
  /// Takes the `wanted()` tensors, as far as there is room.
  void keep(size_t sample, TensorMap tensors);

 private:
  Graph base_;      ///< whose tensors are kept
  Graph previous_;  ///< of the last call of `prepare`
  std::vector<TensorMap> kept_;

  std::vector<std::string> given_;
  std::vector<std::string> wanted_;
  uint64_t room_;
};

}  // namespace quantscope::inline run
