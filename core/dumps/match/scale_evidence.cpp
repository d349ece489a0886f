#include "core/dumps/match/scale_evidence.h"

#include "core/dumps/match/by_place.h"
#include "core/dumps/match/operand_refit.h"
#include "core/dumps/match/thresholds.h"
#include "core/tensor/convert.h"

namespace quantscope::dumps {
namespace {

bool is_fitted(const std::optional<StepPair>& pair) {
  return pair && pair->match.scale_source == ScaleSource::fitted;
}

bool is_small(const Pairing& pairing, size_t step) {
  return element_count(pairing.pairs[step].value().match.reading.layout.shape) < kFewestToFitWell;
}

/// Whether the step's file fits worse if these sources are larger, and also if they are smaller.
bool confirms_scales(Pairing& pairing, size_t step, std::span<const size_t> sources) {
  const auto fit_at = [&](double gain) {
    std::map<size_t, Tensor> scaled;
    for (const size_t source : sources) {
      scaled[source] =
          dequantize(pairing.device_values(source), one_scale(ElementType::int8, gain, 0));
    }
    const Tensor values =
        pairing.walk_to({step}, std::move(scaled)).finish(rounded_weights(pairing.rounding));
    const std::optional<Match> match =
        pairing.search.match(pairing.pairs[step].value().match.file, {pairing.model[step], values});
    return match ? match->fit : Fit{};
  };
  const Fit& own = pairing.pairs[step].value().match.fit;
  if (own.evidence < kEvidenceToConfirmScale) return false;
  return own.is_clearly_better_than(fit_at(kSmallerScaleProbe)) &&
         own.is_clearly_better_than(fit_at(kLargerScaleProbe));
}

bool was_overruled(const Match& match) {
  return match.first_fitted && !is_correction(*match.first_fitted, match.reading.encoding.value());
}

/// A gate's values lie far from 0, so they hardly show its zero point.
bool is_poorly_fitted(const Pairing& pairing, size_t step) {
  const Match& match = pairing.pairs[step].value().match;
  const Step& it = pairing.model[step];
  return !it.rearranges() &&
         (!match.fit.is_tight() || match.first_fitted || it.op_type().ends_with("Sigmoid"));
}

/// What confirms an inherited scale confirms those that it was inherited from.
void confirm(const Pairing& pairing, size_t step, std::vector<ScaleEvidence>& evidence) {
  if (evidence[step] != ScaleEvidence::inherited) return;
  // Its readers need another scale than its sources gave it, so one of the two is wrong.
  if (was_overruled(pairing.pairs[step].value().match)) return;
  evidence[step] = ScaleEvidence::firm;
  for (const size_t source : pairing.walk_to({step}).sources()) confirm(pairing, source, evidence);
}

/// A low rating if the step's tensor has too few elements for its fit to count, and else nothing.
std::optional<ScaleEvidence> evidence_of_small(Pairing& pairing, size_t step, const Walk& walk,
                                               const std::vector<size_t>& lacking,
                                               const std::vector<ScaleEvidence>& evidence) {
  if (!is_small(pairing, step)) return std::nullopt;
  // With a gain of its own for each of few elements, any zero point fits.
  const auto has_none = [&](size_t source) {
    return evidence[source] == ScaleEvidence::none || pairing.pairs[source].value().gains;
  };
  const auto is_weak = [&](size_t source) {
    return is_fitted(pairing.pairs[source]) && is_small(pairing, source);
  };
  if (std::ranges::find_first_of(walk.route(), lacking) != walk.route().end() ||
      std::ranges::any_of(walk.sources(), has_none)) {
    return ScaleEvidence::none;
  }
  if (is_poorly_fitted(pairing, step) && std::ranges::any_of(walk.sources(), is_weak))
    return ScaleEvidence::weak;
  return std::nullopt;
}

}  // namespace

std::vector<ScaleEvidence> weigh_scales(Pairing& pairing, bool has_data) {
  using enum ScaleEvidence;
  std::vector<ScaleEvidence> evidence(pairing.model.size(), firm);
  // Two or three codes cannot be paired by their values, and the device may have clipped them.
  const std::vector<size_t> lacking =
      pairing.free_files().empty() ? std::vector<size_t>() : steps_lacking_files(pairing);
  for (size_t step = 0; step < evidence.size(); ++step) {
    if (!is_fitted(pairing.pairs[step])) continue;
    if (pairing.model[step].is_input()) {
      if (!has_data) evidence[step] = inherited;
      continue;
    }
    const Walk walk = pairing.walk_to({step});
    std::vector<size_t> sources = walk.sources();
    if (const auto relative_tolerance = evidence_of_small(pairing, step, walk, lacking, evidence)) {
      evidence[step] = *relative_tolerance;
      continue;
    }
    std::erase_if(sources, [&](size_t source) { return evidence[source] <= overruled; });
    if (sources.empty()) continue;
    const Step& it = pairing.model[step];
    const bool may_confirm = !it.rearranges() && !is_small(pairing, step) &&
                             !was_overruled(pairing.pairs[step].value().match);
    if (it.rearranges()) {
      evidence[step] = evidence[sources[0]];
    } else if (!may_confirm || !confirms_scales(pairing, step, sources)) {
      evidence[step] = inherited;
    } else {
      for (const size_t source : sources) {
        if (evidence[source] == inherited && was_overruled(pairing.pairs[source].value().match))
          evidence[source] = overruled;
        confirm(pairing, source, evidence);
      }
    }
  }
  return evidence;
}

bool correct_input_scales(Pairing& pairing) {
  for (size_t step = 0; step < pairing.model.size(); ++step) {
    if (!is_fitted(pairing.pairs[step]) || !was_overruled(pairing.pairs[step].value().match))
      continue;
    const std::vector<size_t> sources = pairing.walk_to({step}).sources();
    if (sources.size() != 1 || !pairing.model[sources[0]].is_input() ||
        !is_fitted(pairing.pairs[sources[0]]) || confirms_scales(pairing, step, sources)) {
      continue;
    }
    const Match& reader = pairing.pairs[step].value().match;
    pairing.pairs[sources[0]].value().match.reading.encoding.value().scales[0] *=
        reader.reading.encoding.value().scales[0] / reader.first_fitted.value().scales[0];
    pairing.inputs[pairing.model[sources[0]].tensor] = pairing.device_values(sources[0]);
    return true;
  }
  return false;
}

}  // namespace quantscope::dumps
