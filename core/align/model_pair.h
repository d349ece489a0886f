#pragma once

#include <memory>
#include <string>
#include <vector>

#include "core/align/input_bridge.h"
#include "core/align/rescaling.h"
#include "core/base/host.h"

namespace quantscope::align {

/// One sample, as each side takes it.
struct PairedInputs {
  std::string name;
  TensorMap reference;
  TensorMap candidate;
};

/// Two lifted models and their aligned layers. A job makes it once: the comparison measures its
/// layers, and the diagnosis and the remedies edit the same ones.
struct ModelPair {
  /// Runs both models once on `sample`, and throws InputError if one fails. The candidate runs as
  /// `how` says, and the reference takes only its `fusion`. `known_gains` may be null.
  ModelPair(Model reference_model, Model candidate_model, std::vector<InputPair> input_pairs,
            const PairedInputs& sample, const RunOptions& how, const Gains* known_gains,
            const Host& host);

  /// Frees both models' sessions, after which they cannot run.
  void close_sessions();

  ProbedModel reference;
  ProbedModel candidate;
  std::vector<InputPair> inputs;
  Alignment alignment;
  std::vector<Rescaling> rescaling;  ///< for each of the alignment's pairs
  RunOptions options;                ///< the candidate's, within the host's memory
  size_t threads = 1;                ///< how many samples may be under way at once
};

/// On the CPU, for a sample that fits the reference. Its sessions are closed.
std::shared_ptr<const ModelPair> pair_models(const Model& reference, const Model& candidate,
                                             const Sample& sample, const Host& host);

}  // namespace quantscope::align
