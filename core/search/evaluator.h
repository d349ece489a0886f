#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "core/analysis/analysis.h"
#include "core/metrics/task_choice.h"
#include "core/quantize/model_pair.h"
#include "core/run/runner.h"
#include "core/samples/sample_set.h"

namespace quantscope::search {

/// A model's outputs against the reference's.
struct Score {
  Analysis analysis;  ///< with the outputs and the accuracy alone
  /// The worst output's; the lowest that there is if one has new non-finite values.
  double sqnr_db = kMaxSqnrDb;
  std::optional<double> slice_db;
  std::optional<double> agreement;
};

/// The figures of an analysis that has more.
Score score_of(const Analysis& analysis);

/// Scores versions of a models on one set of samples, as `compare` would.
class Evaluator {
 public:
  /// The samples fit the reference. Its progress is reported as `stage`. The model, the models
  /// and the host must outlive it.
  Evaluator(const Model& reference, const quantize::ModelPair& models, SampleSet samples,
            metrics::TaskChoice task, std::string stage, const Host& host);

  const SampleSet& samples() const { return samples_; }
  void set_stage(std::string stage) { stage_ = std::move(stage); }

  /// The model's own inputs for a sample, in place of those that follow from the reference's.
  using Feed = std::function<TensorMap(size_t index)>;
  /// Throws InputError if the model does not run.
  Score score(const Model& model, const RunOptions& options = {}, const Feed& feed = nullptr) const;

 private:
  const Model& reference_;
  const quantize::ModelPair& models_;
  SampleSet samples_;
  metrics::TaskChoice task_;
  std::string stage_;
  const Host& host_;
  std::vector<std::vector<Tensor>> expected_;  ///< by sample, in the order of the pairs
};

}  // namespace quantscope::search
