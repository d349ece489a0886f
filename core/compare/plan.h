#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/align/model_pair.h"
#include "core/base/host.h"
#include "core/encodings/lifting/isolate.h"
#include "core/metrics/layer_tally.h"
#include "core/run/padding.h"

namespace quantscope::compare {

/// What each of the three runs of a sample is fed.
struct SampleInputs : align::PairedInputs {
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

  /// `sample` is the one that the models were paired on.
  Plan(std::shared_ptr<align::ModelPair> models, const SampleInputs& sample, bool joins_steps,
       const Runtime& runtime);

  const std::shared_ptr<align::ModelPair>& models() const { return models_; }
  const align::ProbedModel& reference() const { return reference_; }
  const align::ProbedModel& candidate() const { return candidate_; }
  const std::vector<Row>& rows() const { return rows_; }
  bool joins_steps() const { return joins_steps_; }
  const Runner& isolated_runner() const { return *isolated_; }
  /// Of the reference's tensors.
  const Padding& padding() const { return padding_; }

  /// Calls `visit` for each row in order, with neither padding nor masked scores. Threads may run
  /// different samples at once.
  SampleOutputs run(
      const SampleInputs& sample,
      const std::function<void(size_t row, const metrics::LayerTensors&)>& visit) const;

 private:
  class Run;

  void choose_rows(const SampleInputs& sample);
  void cut_candidate(const Runtime& runtime);

  std::shared_ptr<align::ModelPair> models_;
  const align::ProbedModel& reference_;
  const align::ProbedModel& candidate_;
  bool joins_steps_;
  Padding padding_;
  NameSet masked_;  ///< the reference's tensors that an attention mask may reach
  std::vector<Row> rows_;
  std::unique_ptr<Runner> isolated_;
  ByName<size_t> row_feeding_;  ///< for each input of the cut graph
};

}  // namespace quantscope::compare
