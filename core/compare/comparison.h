#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/align/channel_factors.h"
#include "core/align/input_bridge.h"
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
};

/// Runs both models on every sample. The result has every measurement, and no verdict yet.
Analysis measure(const Comparison& comparison, const Host& host);

/// Runs them on one shard's samples, and packs the tallies. There must be no state.
std::string measure_shard(const Comparison& comparison, Shard shard, const Host& host);
/// What `measure` gives, from all shards in order. Throws InputError if one is damaged, or was
/// measured on other samples.
Analysis merge_shards(const Comparison& comparison, std::span<const PackedShard> shards,
                      const Host& host);

}  // namespace quantscope::compare
