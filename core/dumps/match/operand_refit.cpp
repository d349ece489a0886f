// Replays a step under each other assumption, in this order: a rule for rounding weights, the other
// sign for an operand's codes, another scale for an operand. It keeps one that lowers the misfit of
// the step's file by a large share.
//
// The step must be only a few steps away from its paired operands.

#include "core/dumps/match/operand_refit.h"

#include <cmath>

#include "core/dumps/match/by_readers.h"
#include "core/dumps/match/refine_encoding.h"
#include "core/dumps/match/thresholds.h"
#include "core/graph/operators.h"

namespace quantscope::dumps {
namespace {

constexpr double kNoFit = std::numeric_limits<double>::infinity();

/// Another encoding for an operand, and how the step's file fits then.
struct Revision {
  size_t source;
  Encoding encoding;
  Match outcome;
};

class OperandRefit {
 public:
  OperandRefit(Pairing& pairing, size_t step, const Match& match)
      : pairing_(pairing), step_(step), match_(match) {
    const Walk walk = pairing.walk_to({step});
    route_ = walk.route();
    if (route_.size() > kLongestRefitRoute) return;
    for (const size_t source : walk.sources()) sources_[source] = pairing.device_values(source);
  }

  bool run() {
    if (route_.size() > kLongestRefitRoute) return false;
    if (try_weight_roundings()) return true;
    if (match_.fit.is_tight() || passes_unknown_limits()) return false;
    std::vector<Revision> revisions;
    for (const auto& [source, values] : sources_) {
      if (try_other_sign(source)) return true;
      if (auto revision = try_other_scale(source)) revisions.push_back(std::move(*revision));
    }
    if (revisions.empty()) return false;
    // Doubling one operand of a sum fits much like halving the other. Prefer the operand that fits
    // its own step loosely, and then the revision that later layers support most.
    const auto rank_key = [&](const Revision& each) {
      const Match& operand = pairing_.pairs[each.source].value().match;
      return std::pair(!operand.fit.is_tight(), support_for(pairing_, {step_, each.outcome}));
    };
    apply(revisions.size() == 1 ? revisions[0]
                                : *std::ranges::max_element(revisions, {}, rank_key));
    return true;
  }

  std::optional<Match> correct_gain() {
    const auto ignores_gain = [&](size_t step) {
      const Step& it = pairing_.model[step];
      return moves_elements(it.op_type()) || it.op_type().ends_with("Pool") ||
             is_one_of(it.op_type(), {"Relu", "Mul", "Div"});
    };
    std::vector<size_t> fitted;
    for (const auto& [source, values] : sources_) {
      if (pairing_.pairs[source].value().match.scale_source == ScaleSource::fitted)
        fitted.push_back(source);
    }
    if (fitted.empty() || std::ranges::all_of(route_, ignores_gain)) return std::nullopt;
    const auto match_at = [&](double gain) {
      std::map<size_t, Tensor> sources = sources_;
      for (const size_t source : fitted)
        sources[source] = dequantize(sources[source], one_scale(ElementType::int8, gain, 0));
      return match_with(std::move(sources), pairing_.rounding);
    };
    const double below = misfit_of(match_at(1 - kGainProbe));
    const double above = misfit_of(match_at(1 + kGainProbe));
    const double bend = below + above - 2 * match_.fit.misfit;
    if (!std::isfinite(bend) || std::abs(below - above) < kLeastGainSensitivity * match_.fit.misfit)
      return std::nullopt;
    const double gain =
        1 + kGainProbe * std::clamp((below - above) / std::max(2 * bend, 1e-9), -3.0, 3.0);
    std::optional<Match> corrected = match_at(gain);
    if (misfit_of(corrected) > kMisfitToCorrectGain * match_.fit.misfit) return std::nullopt;
    for (const size_t source : fitted) {
      Match& operand = pairing_.pairs[source].value().match;
      if (!operand.first_fitted) operand.first_fitted = operand.reading.encoding;
      operand.reading.encoding.value().scales[0] *= static_cast<float>(gain);
    }
    return corrected;
  }

 private:
  /// A tensor of two or three elements stays unpaired, and the device may have clipped it anywhere.
  /// A step behind it is then no evidence for the scales before it.
  bool passes_unknown_limits() const {
    return std::ranges::any_of(route_, [&](size_t step) {
      const Step& it = pairing_.model[step];
      return step != step_ && it.tail == step && !it.encoding &&
             element_count(pairing_.shapes[step]) < kFewestToPair;
    });
  }

  std::optional<Match> match_with(std::map<size_t, Tensor> sources, WeightRounding rounding) const {
    const Tensor values =
        pairing_.walk_to({step_}, std::move(sources)).finish(rounded_weights(rounding));
    return pairing_.search.match(match_.file, {pairing_.model[step_], values});
  }

  static double misfit_of(const std::optional<Match>& match) {
    return match && match->is_convincing() ? match->fit.misfit : kNoFit;
  }

  bool try_weight_roundings() {
    const auto has_filters = [&](size_t step) { return pairing_.model[step].has_filters(); };
    if (std::ranges::none_of(route_, has_filters)) return false;
    const WeightRounding before = pairing_.rounding;
    double least =
        (before == WeightRounding::none ? kMisfitToAdoptRounding : kMuchBetter) * match_.fit.misfit;
    for (const WeightRounding rounding : kWeightRoundings) {
      if (rounding == before) continue;
      const double misfit = misfit_of(match_with(sources_, rounding));
      if (misfit >= least) continue;
      least = misfit;
      pairing_.rounding = rounding;
    }
    return pairing_.rounding != before;
  }

  std::optional<Match> match_if(size_t source, Tensor values) const {
    std::map<size_t, Tensor> sources = sources_;
    sources[source] = std::move(values);
    return match_with(std::move(sources), pairing_.rounding);
  }

  /// Few elements can fit by chance, and changing an operand's encoding may get its layer blamed.
  /// So the evidence has to grow too.
  bool is_much_better(const std::optional<Match>& match) const {
    return misfit_of(match) < kMuchBetter * match_.fit.misfit &&
           match->fit.evidence > match_.fit.evidence + kLeastEvidenceGain;
  }

  /// Codes that overflow int8 look like correct uint8, until a reader takes them as negative.
  bool try_other_sign(size_t source) {
    Match& operand = pairing_.pairs[source].value().match;
    const DumpTensor& dumped = pairing_.dumped(operand.file);
    const bool is_open = dumped.type == ElementType::undefined && !pairing_.given[operand.file];
    if (!is_open || !operand.reading.encoding || bits_of(operand.reading.type) != 8) return false;
    Reading other = operand.reading;
    other.type = other.type == ElementType::int8 ? ElementType::uint8 : ElementType::int8;
    Encoding& encoding = other.encoding.value();
    encoding.type = other.type;
    float& zero_point = encoding.zero_points[0];
    if (zero_point < 0 || zero_point > 127) zero_point -= std::copysign(256.0F, zero_point);
    if (!is_much_better(match_if(source, read_as(dumped, other).values))) return false;
    operand.reading = std::move(other);
    return true;
  }

  std::optional<Revision> try_other_scale(size_t source) const {
    const Match& operand = pairing_.pairs[source].value().match;
    const bool is_open = operand.scale_source == ScaleSource::fitted;
    if (!operand.reading.encoding || (!is_open && !operand.contradicted)) return std::nullopt;
    const Encoding& before = *operand.reading.encoding;
    const Tensor codes = read_as(pairing_.dumped(operand.file), operand.reading).stored;
    const auto match_under = [&](const Encoding& encoding) {
      return match_if(source, dequantize(codes, encoding));
    };
    const auto revision_to = [&](const Encoding& encoding) -> std::optional<Revision> {
      const std::optional<Match> outcome = match_under(encoding);
      if (!outcome || !is_much_better(outcome)) return std::nullopt;
      return Revision{source, encoding, *outcome};
    };

    std::optional<Revision> other =
        operand.contradicted ? revision_to(*operand.contradicted) : std::nullopt;
    if (other || !is_open) return other;
    const Encoding refined = refine_encoding(before, [&](const Encoding& encoding) {
      const std::optional<Match> match = match_under(encoding);
      return match ? match->fit.misfit + std::log1p(match->overshoot) / 20 : kNoFit;
    });
    const bool may_blame = match_.fit.far > kFaultyShare &&
                           element_count(match_.reading.layout.shape) >= kFewestToBlame;
    const bool is_suspect = !operand.is_convincing() || operand.fit.close < kCloseShareOfSuspect;
    if (refined == before) return std::nullopt;
    const bool is_blameless =
        (is_suspect && codes.size() >= kFewestToBlame) || is_correction(before, refined);
    std::optional<Revision> revision =
        is_blameless || may_blame ? revision_to(refined) : std::nullopt;
    // Count evidence and not elements: a Softmax has many, but nearly all are 0.
    const bool is_proven =
        revision && revision->outcome.fit.evidence > match_.fit.evidence + kEvidenceGainToBlame;
    return is_blameless || is_proven ? revision : std::nullopt;
  }

  void apply(const Revision& revision) {
    Match& operand = pairing_.pairs[revision.source].value().match;
    if (revision.encoding == operand.contradicted) {
      operand.swap_encodings();
    } else {
      rescale(revision.source, Encoding(operand.reading.encoding.value()), revision.encoding);
    }
  }

  /// A step that only moves codes shares its operand's scale, and so the error in it.
  void rescale(size_t step, const Encoding& from, const Encoding& to) {
    Match& match = pairing_.pairs[step].value().match;
    if (!match.first_fitted) match.first_fitted = match.reading.encoding;
    match.reading.encoding = to;
    const Step& it = pairing_.model[step];
    if (!moves_elements(it.op_type()) && !clamps(it.op_type())) return;
    for (const size_t operand : it.operands) {
      const std::optional<StepPair>& pair = pairing_.pairs[operand];
      if (!pair || pair->match.scale_source != ScaleSource::fitted) continue;
      if (much_the_same(pair->match.reading.encoding.value(), from)) rescale(operand, from, to);
    }
  }

  Pairing& pairing_;
  size_t step_;
  const Match& match_;
  std::vector<size_t> route_;
  std::map<size_t, Tensor> sources_;
};

}  // namespace

bool is_correction(const Encoding& from, const Encoding& to) {
  return std::abs(std::log(to.scales[0] / from.scales[0])) < kLargestScaleCorrection &&
         std::abs(to.zero_points[0] - from.zero_points[0]) <= kLargestZeroPointCorrection;
}

bool correct_drift(Pairing& pairing, size_t step, Match& match) {
  const bool can_show_gain = match.scale_source == ScaleSource::fitted &&
                             match.fit.far < kFaultyShare &&
                             element_count(match.reading.layout.shape) >= kFewestToBlame &&
                             match.fit.misfit > kMisfitOfRounding;
  std::optional<Match> corrected =
      can_show_gain ? OperandRefit(pairing, step, match).correct_gain() : std::nullopt;
  if (corrected) match = std::move(*corrected);
  return corrected.has_value();
}

bool refit_operands(Pairing& pairing, size_t step, const Match& match) {
  return OperandRefit(pairing, step, match).run();
}

}  // namespace quantscope::dumps
