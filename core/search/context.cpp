#include "core/search/context.h"

#include <algorithm>

#include "core/align/input_bridge.h"
#include "core/align/output_pairs.h"
#include "core/base/error.h"
#include "core/encodings/merged_model.h"
#include "core/graph/branches.h"
#include "core/run/runner.h"
#include "core/search/cost.h"
#include "core/search/import_costs.h"
#include "core/targets/import.h"
#include "core/tensor/convert.h"

namespace quantscope::search {

/// The two models along the branch that the first sample takes.
struct SearchContext::Branch {
  Branch(const Deployment& whole, const Node& branching, const TensorMap& inputs, const Host& host)
      : bridge(whole.reference, whole.quantized),
        test(host.runtime, whole.quantized, {branching.input(0)}, {}),
        condition_name(branching.input(0)),
        condition(condition_for(inputs)),
        reference(whole.reference),
        quantized(along_branch(whole.quantized, branching, condition)) {
    const std::vector<Node>& nodes = whole.reference.graph.nodes;
    const bool has_one = std::ranges::count_if(nodes, is_branching) == 1;
    for (const Node& node : nodes) {
      if (is_branching(node) &&
          (has_one || node.outputs[0] == branching.outputs[0] || node.label() == branching.label()))
        reference = along_branch(std::move(reference), node, condition);
    }
  }

  bool condition_for(const TensorMap& inputs) const {
    const TensorMap own = bridge.for_candidate(inputs);
    return to_vector<int64_t>(Runner::Pass(test, own).get(condition_name)) !=
           std::vector<int64_t>{0};
  }

  void check(const SampleSet& samples) const {
    for (size_t i = 0; i < samples.size(); ++i) {
      if (condition_for(samples.load(i).inputs) == condition) continue;
      throw InputError(
          quantized.path,
          "the samples take different branches of its If, and a remedy is fitted to one",
          "Give samples for one branch at a time");
    }
  }

  align::InputBridge bridge;
  Runner test;
  std::string condition_name;
  bool condition;
  Model reference;
  Model quantized;
};

struct SearchContext::Nested {
  Nested(const Deployment& whole, const Sample& sample, const Host& host)
      : pair(whole.reference, whole.quantized, whole.part),
        criterion(criterion_for(whole, sample, host)) {
    criterion.in_whole = [this](Model part) { return pair.in_whole(std::move(part)); };
  }

  compare::NestedPair pair;
  Criterion criterion;
  std::vector<std::unique_ptr<Samples>> recordings;  ///< to which sets of samples refer
};

Criterion criterion_for(const Deployment& whole, const Sample& sample, const Host& host) {
  const auto models =
      whole.pair ? whole.pair : align::pair_models(whole.reference, whole.quantized, sample, host);
  std::vector<Unmatched> ignored;
  std::vector<metrics::OutputPair> outputs =
      align::pair_outputs(models->reference, models->candidate, models->alignment, ignored);
  metrics::TaskEvidence evidence = align::task_evidence_of(models->reference, outputs);
  return {whole.reference, std::move(outputs), std::move(evidence),
          whole.task,      whole.target,       whole.fusion};
}

std::vector<Deployment> editable_parts(const Deployment& whole, const SampleSet& samples,
                                       const Host& host) {
  const Graph& graph = whole.quantized.graph;
  if (find_quantized_if(graph)) return {whole};
  const std::vector<NestedPath> paths = quantized_paths(whole.quantized);
  std::vector<Deployment> parts;
  if (!paths.empty() && is_quantized_itself(graph)) parts.push_back(whole);
  for (const NestedPath& path : paths) {
    try {
      const compare::NestedPair pair(whole.reference, whole.quantized, path);
      if (pair.record(*samples.as_samples(), host)->size() > 0)
        parts.emplace_back(whole).part = path;
    } catch (const InputError&) {
      continue;  // its node stays opaque, which the main graph's notes say
    }
  }
  return parts.empty() ? std::vector{whole} : parts;
}

SearchContext::SearchContext(const Deployment& deployment, const SampleSet& samples,
                             const Host& host)
    : host_(host),
      branch_([&]() -> std::shared_ptr<const Branch> {
        const Node* branching = find_quantized_if(deployment.quantized.graph);
        if (!branching) return nullptr;
        auto branch =
            std::make_shared<const Branch>(deployment, *branching, samples.load(0).inputs, host);
        branch->check(samples);
        return branch;
      }()),
      nested_(deployment.part.empty()
                  ? nullptr
                  : std::make_shared<Nested>(deployment, samples.load(0), host)),
      deployment_([&]() -> Deployment {
        if (nested_) {
          return {nested_->pair.reference(),
                  nested_->pair.candidate(),
                  {.named = Task::none},
                  deployment.target,
                  deployment.fusion};
        }
        if (!branch_) return deployment;
        return {branch_->reference, branch_->quantized, deployment.task, deployment.target,
                deployment.fusion};
      }()),
      models_([&] {
        const Sample sample = inputs_of_part(samples).load(0);
        return quantize::make_editable(
            deployment_.pair
                ? *deployment_.pair
                : *align::pair_models(deployment_.reference, deployment_.quantized, sample, host),
            deployment_.reference, deployment_.quantized, sample, host);
      }()),
      builder_(models_, with_model_inputs(samples), deployment.target, host),
      whole_bytes_(weight_bytes(deployment.quantized.graph)) {}

const compare::NestedPair* SearchContext::nested() const {
  return nested_ ? &nested_->pair : nullptr;
}

SampleSet SearchContext::inputs_of_part(const SampleSet& samples) const {
  if (!nested_) return samples;
  const Samples& steps =
      *nested_->recordings.emplace_back(nested_->pair.record(*samples.as_samples(), host_));
  if (steps.size() == 0) {
    throw InputError(deployment_.quantized.path,
                     "too few of the samples reach its quantized subgraph",
                     "Give more samples that do");
  }
  return {steps, false, host_};
}

std::optional<bool> SearchContext::branch() const {
  return branch_ ? std::optional(branch_->condition) : std::nullopt;
}

SampleSet SearchContext::with_model_inputs(const SampleSet& samples) const {
  return inputs_of_part(samples).converted(
      [bridge = align::InputBridge(deployment_.reference, models_.exact)](const TensorMap& inputs) {
        return bridge.for_candidate(inputs);
      });
}

Evaluator SearchContext::evaluator(SampleSet samples, std::string stage) const {
  if (nested_) return {nested_->criterion, std::move(samples), std::move(stage), host_};
  if (branch_) branch_->check(samples);
  return {criterion(), std::move(samples), std::move(stage), host_};
}

Criterion SearchContext::criterion() const {
  return {deployment_.reference, models_.outputs,    models_.task_evidence,
          deployment_.task,      deployment_.target, deployment_.fusion};
}

Cost SearchContext::cost_of(const EncodedModel& model, const TensorMap& inputs) const {
  Cost cost = search::cost_of(
      model, align::InputBridge(deployment_.reference, model.model).for_candidate(inputs));
  const uint64_t own = weight_bytes({.constants = deployment_.quantized.graph.constants});
  cost.bytes += whole_bytes_ - std::min(own, whole_bytes_);
  return cost;
}

Score SearchContext::score_as_given(const Evaluator& evaluator) const {
  return deployment_.target
             ? evaluator.score(targets::decode_for(*deployment_.target, deployment_.quantized))
             : evaluator.score(deployment_.quantized, {.fusion = deployment_.fusion});
}

bool SearchContext::allows(quantize::EditKind kind) const {
  const targets::Target* target = deployment_.target;
  switch (kind) {
    case quantize::EditKind::settling: return target != nullptr;
    case quantize::EditKind::wide: return !target || has_wide_codes(*target);
    case quantize::EditKind::per_channel:
      return !target || target->weights.granularity != targets::Granularity::tensor;
    case quantize::EditKind::to_float: return !target || !target->rejects_others;
    // The steps on a speech model's cache take the new weights, but not what they were folded into.
    case quantize::EditKind::equalization: return !deployment_.task.transcribe;
    // These leave nodes in float, or split what a chip fuses.
    case quantize::EditKind::gate_factors:
    case quantize::EditKind::smoothing:
      return !deployment_.task.transcribe && (!target || target->is_processor());
    default: return true;
  }
}

}  // namespace quantscope::search
