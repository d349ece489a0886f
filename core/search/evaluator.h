#pragma once

#include <functional>
#include <memory>
#include <string>

#include "core/encodings/encodings.h"
#include "core/metrics/output_tally.h"
#include "core/run/activation_cache.h"
#include "core/run/runner.h"
#include "core/samples/sample_set.h"
#include "core/search/score.h"
#include "core/targets/target.h"

namespace quantscope::search {

/// What candidates are held against, and how they are run. The model and the target must outlive
/// it.
struct Criterion {
  const Model& reference;
  std::vector<metrics::OutputPair> outputs;
  metrics::TaskEvidence evidence;
  metrics::TaskChoice task;
  const targets::Target* target = nullptr;
  bool fusion = false;
  /// If the candidates are only a part of the model, this gives the whole.
  std::function<Model(Model)> in_whole;
};

/// For candidates whose outputs have the reference's names. Runs the reference on the sample, and
/// throws InputError if that fails.
Criterion criterion_for(const Model& reference, const Sample& sample, metrics::TaskChoice task,
                        const targets::Target* target, const Host& host);

/// Scores candidates on one set of samples, as `compare` would. It keeps the reference's outputs in
/// a quarter of the host's memory, and candidates' activations in an eighth. What does not fit is
/// computed again.
class Evaluator {
 public:
  /// The samples fit the reference. Its progress is reported as `stage`. The host must outlive it.
  Evaluator(Criterion criterion, SampleSet samples, std::string stage, const Host& host);

  const Criterion& criterion() const { return criterion_; }
  const SampleSet& samples() const { return samples_; }
  void set_stage(std::string stage) { stage_ = std::move(stage); }

  // These share the reference's outputs with this one.
  Evaluator first(size_t samples) const;
  Evaluator on_target(const targets::Target* target) const;
  /// One that also lets a speech model transcribe the samples, which takes several times as long.
  Evaluator transcribing() const;
  /// For use by several workers at once: each scores on its own thread, and reports no progress.
  Evaluator for_workers() const;

  /// The model's own inputs for a sample, in place of those that follow from the reference's.
  using Feed = std::function<TensorMap(size_t index)>;

  // These throw InputError if a model does not run.

  /// As it is deployed: imported and computed by the target if there is one, and fused if asked.
  /// Otherwise, what it shares with earlier models is not run again.
  Score score(const EncodedModel& model) const;
  /// As the options say, whatever the criterion's target is.
  Score score(const Model& model, const RunOptions& options = {}, const Feed& feed = nullptr) const;

 private:
  class ReferenceOutputs;

  Evaluator(const Evaluator& whole, SampleSet front);

  Score run(const Model& model, const RunOptions& options, const Feed& feed,
            ActivationCache* cache) const;

  Criterion criterion_;
  SampleSet samples_;
  std::string stage_;
  const Host& host_;
  std::shared_ptr<ReferenceOutputs> expected_;
  std::shared_ptr<ActivationCache> cache_;  ///< null for a part of the samples, and for workers
  bool is_for_workers_ = false;
  bool transcribes_ = false;
};

}  // namespace quantscope::search
