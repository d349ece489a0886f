#pragma once

#include <optional>

#include "core/metrics/task_choice.h"
#include "core/quantize/plan_builder.h"
#include "core/search/evaluator.h"
#include "core/targets/target.h"

namespace quantscope::search {

/// A float model, a quantized one, and how the latter is run.
struct Deployment {
  const Model& reference;
  const Model& quantized;
  metrics::TaskChoice task;
  const targets::Target* target = nullptr;
  bool fusion = false;
};

/// How many of so many samples, at their front, prove remedies that are fitted to the others.
size_t samples_to_set_aside(size_t samples);

/// Makes amended versions of a quantized model, and scores them.
class SearchContext {
 public:
  /// Remedies are fitted to `samples`, which fit the reference. The deployment's parts and the host
  /// must outlive it. Throws InputError if the model cannot be lifted.
  SearchContext(const Deployment& deployment, const SampleSet& samples, const Host& host);
  SearchContext(const SearchContext&) = delete;
  SearchContext& operator=(const SearchContext&) = delete;

  const Deployment& deployment() const { return deployment_; }
  const quantize::ModelPair& models() const { return models_; }
  quantize::PlanBuilder& builder() { return builder_; }
  /// The samples, with the models's inputs.
  SampleSet with_model_inputs(const SampleSet& samples) const;
  Evaluator evaluator(SampleSet samples, std::string stage) const;

  // As the deployment is run. These throw InputError.
  Score score(const EncodedModel& model, const Evaluator& evaluator) const;
  Score score(const quantize::QuantPlan& plan, const Evaluator& evaluator);
  Score score_as_given(const Evaluator& evaluator) const;

  /// Whether the target, if there is one, can run a model that was so treated.
  bool allows(quantize::EditKind kind) const;

 private:
  Deployment deployment_;
  const Host& host_;
  quantize::ModelPair models_;
  SampleSet samples_;
  quantize::PlanBuilder builder_;
};

}  // namespace quantscope::search
