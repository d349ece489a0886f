#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/align/channel_factors.h"
#include "core/align/model_pair.h"
#include "core/analysis/analysis.h"
#include "core/base/host.h"
#include "core/metrics/task_choice.h"
#include "core/run/simulator.h"
#include "core/samples/shard.h"

namespace quantscope::compare {

/// An output of the reference that is the next sample's input.
struct StateLink {
  std::string output;
  std::string input;
};

struct Comparison {
  const Model& reference;
  const Model& candidate;
  const align::InputBridge& inputs;
  const Samples& samples;                      ///< fitting `inputs.shared_specs()`
  const Samples* candidate_samples = nullptr;  ///< if the candidate's are prepared otherwise
  std::vector<StateLink> state;
  metrics::TaskChoice task;
  bool fusion = false;
  const align::Gains* known_gains =
      nullptr;                           ///< by the candidate's tensors; otherwise they are fitted
  const Simulator* simulator = nullptr;  ///< for the candidate
  bool joins_steps = true;               ///< a spelled-out operator of a transformer is one row
};

struct Measurement {
  Analysis analysis;  ///< with every figure, and no verdict yet
  /// With their sessions closed. Null if an If was replaced by one of its branches, as the pair is
  /// then of other graphs than were given.
  std::shared_ptr<const align::ModelPair> models;
};

/// Runs both models on every sample.
Measurement measure(const Comparison& comparison, const Host& host);

/// Runs them on one shard's samples, and packs the tallies. There must be no state.
std::string measure_shard(const Comparison& comparison, Shard shard, const Host& host);
/// What `measure` gives, from all shards in order. Throws InputError if one is damaged, or was
/// measured on other samples.
Measurement merge_shards(const Comparison& comparison, std::span<const PackedShard> shards,
                         const Host& host);

}  // namespace quantscope::compare
