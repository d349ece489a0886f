#include "core/align/model_pair.h"

#include <algorithm>

#include "core/run/failures.h"
#include "core/run/segments.h"
#include "core/samples/sample_order.h"

namespace quantscope::align {

ModelPair::ModelPair(Model reference_model, Model candidate_model,
                     std::vector<InputPair> input_pairs, const PairedInputs& sample,
                     const RunOptions& how, const Gains* known_gains, const Host& host)
    : reference(std::move(reference_model), sample.reference),
      candidate(std::move(candidate_model), sample.candidate),
      inputs(std::move(input_pairs)),
      options(how) {
  // A comparison runs the candidate twice: whole, and in isolated layers.
  const uint64_t per_sample = reference.tensor_bytes() + 2 * candidate.tensor_bytes() + 1;
  threads = static_cast<size_t>(
      std::clamp<uint64_t>(host.tensor_memory / per_sample, 1, host.workers.count()));
  // A segment of each of the three runs is held at a time, with tensors that later ones need.
  if (per_sample > host.tensor_memory) options.segment_bytes = host.tensor_memory / 4;
  if (!options.fusion) options.segment_bytes = std::min(options.segment_bytes, kHandySegment);
  const RunOptions on_cpu{.fusion = options.fusion, .segment_bytes = options.segment_bytes};

  const auto probe = [&](ProbedModel& model, const TensorMap& fed, const RunOptions& own) {
    return
        [&] { blaming(model.model(), sample.name, [&] { model.probe(host.runtime, fed, own); }); };
  };
  run_together(
      host.workers, threads,
      {probe(reference, sample.reference, on_cpu), probe(candidate, sample.candidate, options)});
  alignment = align(reference, candidate, inputs);
  rescaling = find_rescaling(reference, candidate, alignment, known_gains);
}

void ModelPair::close_sessions() {
  reference.close_sessions();
  candidate.close_sessions();
}

std::shared_ptr<const ModelPair> pair_models(const Model& reference, const Model& candidate,
                                             const Sample& sample, const Host& host) {
  const InputBridge bridge(reference, candidate);
  const auto pair = std::make_shared<ModelPair>(
      reference, candidate, bridge.pairs(),
      PairedInputs{sample.name, sample.inputs, bridge.for_candidate(sample.inputs)}, RunOptions(),
      nullptr, host);
  pair->close_sessions();
  return pair;
}

}  // namespace quantscope::align
