#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/align/rescaling.h"
#include "core/base/host.h"
#include "core/encodings/isolate.h"
#include "core/metrics/layer_tally.h"

namespace quantscope::compare {

/// What each of the three runs of a sample is fed.
struct SampleInputs {
  std::string name;
  TensorMap reference;
  TensorMap candidate;
  TensorMap isolated;  ///< the candidate's, but with the reference's state
};

/// Both models' outputs for a sample, by name, as they came.
struct SampleOutputs {
  TensorMap reference;
  TensorMap candidate;
};

/// Two models without branches, aligned, and ready to yield each paired layer's tensors.
class Plan {
 public:
  /// A pair of layers that gets a row.
  struct Row {
    size_t pair = 0;
    bool reshaped = false;   ///< the sides hold the same elements under different shapes
    std::optional<Cut> cut;  ///< nothing if the layer cannot run alone
  };

  /// Runs both models once on `sample`. Throws InputError if one fails. Of the options, it takes
  /// `fusion`, and `simulator` for the candidate.
  Plan(Model reference, Model candidate, const std::vector<align::InputPair>& inputs,
       const SampleInputs& sample, const RunOptions& options, const align::Gains* known_gains,
       const Host& host);

  const align::ProbedModel& reference() const { return reference_; }
  const align::ProbedModel& candidate() const { return candidate_; }
  const align::Alignment& alignment() const { return alignment_; }
  const align::Rescaling& rescaling(size_t pair) const { return rescaling_[pair]; }
  const std::vector<Row>& rows() const { return rows_; }
  /// The candidate's.
  const RunOptions& options() const { return options_; }
  const Runner& isolated_runner() const { return *isolated_; }
  /// How many samples may be under way at once, within the host's memory.
  size_t threads() const { return threads_; }

  /// Calls `visit` for each row in order. Threads may run different samples at once.
  SampleOutputs run(
      const SampleInputs& sample,
      const std::function<void(size_t row, const metrics::LayerTensors&)>& visit) const;

 private:
  class Run;

  void choose_rows(const SampleInputs& sample);
  void cut_candidate(const Runtime& runtime);

  align::ProbedModel reference_;
  align::ProbedModel candidate_;
  RunOptions options_;
  size_t threads_ = 1;
  align::Alignment alignment_;
  std::vector<align::Rescaling> rescaling_;
  std::vector<Row> rows_;
  std::unique_ptr<Runner> isolated_;
  ByName<size_t> row_feeding_;  ///< for each input of the cut graph
};

}  // namespace quantscope::compare
