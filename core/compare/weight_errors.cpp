#include "core/compare/weight_errors.h"

#include "core/align/fused_weights.h"
#include "core/align/weight_scale.h"
#include "core/graph/nested.h"
#include "core/metrics/pair_tally.h"

namespace quantscope::compare {
namespace {

WeightResult measure(const align::WeightPair& pair, const align::WeightScale& scale) {
  const Tensor reference = pair.reference.values();
  const Weight& candidate = pair.candidate;
  metrics::PairTally tally(scale.channel_axis(reference.shape()), candidate.narrowed_to,
                           candidate.encoding);
  tally.error.add(reference, scale.to_reference(pair.as_reference(candidate.values())));
  if (const auto reach = tally.reach_of(pair.as_candidate(scale.to_candidate(reference)))) {
    tally.clipped.add(pair.as_reference(reach->values), reach->limits);
  }
  if (candidate.encoding) tally.codes.add(pair.as_reference(candidate.stored));

  WeightResult result{.tensor = pair.reference_name,
                      .candidate_tensor = pair.candidate_name,
                      .error = tally.error.figures(),
                      .distribution = tally.distribution(nullptr)};
  result.distribution.shape = reference.shape();
  result.distribution.rescaled = scale.range();
  return result;
}

}  // namespace

WeightErrors measure_weights(const align::ModelPair& models, size_t at) {
  const align::ProbedModel& reference = models.reference;
  const align::ProbedModel& candidate = models.candidate;
  const align::LayerPair& layers = models.alignment.pairs[at];
  const align::Rescaling& rescaling = models.rescaling[at];
  WeightErrors errors;
  for (const auto& fused :
       align::pair_fused_weights(reference, candidate, models.alignment, layers)) {
    for (const auto& [owner, pair] : fused.parts)
      errors.results.push_back(measure(pair, {*owner, 0, pair.reference.stored.shape(), {}}));
  }
  if (!errors.results.empty()) return errors;

  const Layer& layer = reference.layers()[layers.reference[0]];
  // What its graphs read from outside is in no fixed order. Their own layers have these weights.
  if (!layer.is_input() && is_control_flow(layer.head())) return errors;
  const std::vector<std::string> names = align::trained_weights(reference, layers.reference);
  const bool folded = align::is_folded(reference, candidate, layers);
  const bool rescaled_statistics = layer.kind() == "BatchNormalization" &&
                                   !(rescaling.gains.empty() && rescaling.weight_inputs.empty());
  const size_t comparable = rescaled_statistics ? 0 : (folded ? 1 : names.size());
  const bool same_kind = layer.kind() == candidate.layers()[layers.candidate[0]].kind();
  for (size_t i = 0; i < std::min(comparable, names.size()); ++i) {
    const auto pair =
        same_kind ? align::pair_weights(reference, candidate, layers, i) : std::nullopt;
    if (!pair) {
      errors.unmatched.push_back({Side::reference, reference.lifted().stored.at(names[i]).name,
                                  "the candidate's layer has no weight of its shape in its place"});
      continue;
    }
    const Weight& original = pair->reference;
    const bool untouched_number = original.stored.size() == 1 && !pair->candidate.narrowed_to &&
                                  original.values() == pair->candidate.values();
    if (untouched_number) continue;
    errors.results.push_back(measure(*pair, {layer, i, original.stored.shape(), rescaling}));
  }
  return errors;
}

}  // namespace quantscope::compare
