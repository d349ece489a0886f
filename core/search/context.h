#pragma once

#include <optional>

#include "core/compare/nested_pair.h"
#include "core/encodings/quantized_graphs.h"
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
  std::shared_ptr<const align::ModelPair> pair;  ///< of the two, if the job has paired them already
  NestedPath part;                               ///< to the graph that is edited
};

/// For whole models with the quantized one's outputs, run as it is. Throws InputError.
Criterion criterion_for(const Deployment& whole, const Sample& sample, const Host& host);

/// The deployment once for each graph that has something to edit and that the samples reach.
/// A merged model is one part, as is a model without quantized subgraphs.
std::vector<Deployment> editable_parts(const Deployment& whole, const SampleSet& samples,
                                       const Host& host);

/// What a search for remedies starts from: the paired models, and a builder of their plans.
class SearchContext {
 public:
  /// Remedies are fitted to `samples`, which fit the reference. The deployment's parts and the host
  /// must outlive it. Throws InputError if the model cannot be lifted.
  SearchContext(const Deployment& deployment, const SampleSet& samples, const Host& host);
  SearchContext(const SearchContext&) = delete;
  SearchContext& operator=(const SearchContext&) = delete;

  /// Of the part that is edited: a nested graph, or the branch of a merged model that the samples
  /// take.
  const Deployment& deployment() const { return deployment_; }
  const Host& host() const { return host_; }
  const quantize::EditablePair& models() const { return models_; }
  quantize::PlanBuilder& builder() { return builder_; }
  /// What the part's reference is fed on these samples.
  SampleSet inputs_of_part(const SampleSet& samples) const;
  /// Likewise, as the paired models take it.
  SampleSet with_model_inputs(const SampleSet& samples) const;
  /// It takes models of the part, and judges the whole model's outputs.
  Evaluator evaluator(SampleSet samples, std::string stage) const;

  /// Of the part's own outputs, for impact.
  Criterion criterion() const;

  /// Of a model of the part, on the part's inputs. The size is the whole model's.
  Cost cost_of(const EncodedModel& model, const TensorMap& inputs) const;

  /// As it is deployed. Throws InputError.
  Score score_as_given(const Evaluator& evaluator) const;

  /// Whether the target, if there is one, can run a model with such an edit.
  bool allows(quantize::EditKind kind) const;
  /// Which branch of a merged model is edited, by the If's condition.
  std::optional<bool> branch() const;
  /// Null unless a nested graph is edited.
  const compare::NestedPair* nested() const;

 private:
  struct Branch;
  struct Nested;

  const Host& host_;
  std::shared_ptr<const Branch> branch_;  ///< null unless the model is merged
  std::shared_ptr<Nested> nested_;
  Deployment deployment_;
  quantize::EditablePair models_;
  quantize::PlanBuilder builder_;
  uint64_t whole_bytes_;
};

}  // namespace quantscope::search
