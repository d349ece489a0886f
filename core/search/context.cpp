#include "core/search/context.h"

#include "core/align/input_bridge.h"
#include "core/encodings/decode_model.h"
#include "core/search/import_costs.h"

namespace quantscope::search {

SearchContext::SearchContext(const Deployment& deployment, const SampleSet& samples,
                             const Host& host)
    : deployment_(deployment),
      host_(host),
      models_(quantize::make_editable(
          deployment.pair ? *deployment.pair
                          : *align::pair_models(deployment.reference, deployment.quantized,
                                                samples.load(0), host),
          deployment.reference, deployment.quantized, samples.load(0), host)),
      builder_(models_, with_model_inputs(samples), deployment.target, host) {}

SampleSet SearchContext::with_model_inputs(const SampleSet& samples) const {
  return samples.converted([bridge = align::InputBridge(deployment_.reference, models_.exact)](
                               const TensorMap& inputs) { return bridge.for_candidate(inputs); });
}

Evaluator SearchContext::evaluator(SampleSet samples, std::string stage) const {
  return {{deployment_.reference, models_.outputs, models_.task_evidence, deployment_.task,
           deployment_.target, deployment_.fusion},
          std::move(samples),
          std::move(stage),
          host_};
}

Score SearchContext::score_as_given(const Evaluator& evaluator) const {
  return deployment_.target
             ? evaluator.score(decode_fully(deployment_.quantized))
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
