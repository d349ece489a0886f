#include "core/search/context.h"

#include "core/align/input_bridge.h"
#include "core/encodings/lift_whole.h"
#include "core/encodings/write.h"
#include "core/kernels/chip.h"
#include "core/search/import_costs.h"
#include "core/targets/import.h"

namespace quantscope::search {

size_t samples_to_set_aside(size_t samples) {
  return std::max(std::min<size_t>(samples / 2, 16), std::min<size_t>(samples / 3, 32));
}

SearchContext::SearchContext(const Deployment& deployment, const SampleSet& samples,
                             const Host& host)
    : deployment_(deployment),
      host_(host),
      models_(
          quantize::pair_models(deployment.reference, deployment.quantized, samples.load(0), host)),
      samples_(with_model_inputs(samples)),
      builder_(models_, &samples_, deployment.target, host) {}

SampleSet SearchContext::with_model_inputs(const SampleSet& samples) const {
  return samples.converted([bridge = align::InputBridge(deployment_.reference, models_.exact)](
                               const TensorMap& inputs) { return bridge.for_candidate(inputs); });
}

Evaluator SearchContext::evaluator(SampleSet samples, std::string stage) const {
  return {deployment_.reference, models_,          std::move(samples),
          deployment_.task,      std::move(stage), host_};
}

Score SearchContext::score(const EncodedModel& model, const Evaluator& evaluator) const {
  if (!deployment_.target) {
    return evaluator.score(write_encodings(model.model, model.encodings),
                           {.fusion = deployment_.fusion});
  }
  const EncodedModel held =
      targets::import_model(targets::prepare_for_import(model), *deployment_.target).model;
  const kernels::Chip chip(deployment_.target->arithmetic);
  return evaluator.score(write_encodings(held.model, held.encodings), {.simulator = &chip});
}

Score SearchContext::score(const quantize::QuantPlan& plan, const Evaluator& evaluator) {
  return score(builder_.amended(plan), evaluator);
}

Score SearchContext::score_as_given(const Evaluator& evaluator) const {
  return deployment_.target
             ? score(lift_whole(deployment_.quantized), evaluator)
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
    default: return true;
  }
}

}  // namespace quantscope::search
