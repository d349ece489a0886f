#include "core/analysis/judging/status.h"

#include <algorithm>
#include <format>
#include <tuple>

#include "core/analysis/judging/culprit.h"
#include "core/analysis/judging/divergence.h"
#include "core/analysis/judging/language_status.h"
#include "core/analysis/wording.h"
#include "core/base/strings.h"

namespace quantscope::inline analysis {
namespace {

using enum Status;

/// With a convincing SQNR, a few changed answers are near ties. One in 20 is allowed.
constexpr double kAgreementAmongTies = 0.95;
/// With a low SQNR, an interval that ends under this confirms the loss.
constexpr double kFlawlessAgreement = 0.99;
/// A wider interval comes from very few samples. Two or three changed answers, each a near tie,
/// must then not count against a model with a good SQNR.
constexpr double kNarrowInterval = 0.15;
/// One or two changed answers, with nothing else to go by, do not make a model broken.
constexpr double kHighestBroken = 0.65;
/// An agreement that may reach this is not that of a broken model, whatever else is lost.
constexpr double kUsableAgreement = 0.9;

/// Fewer samples do not show whether the ranges of a calibration hold. The SQNR of single samples
/// scatters by several dB, so it takes more of them unless the outputs have that much to spare.
constexpr size_t kFewestSamples = 4;
constexpr size_t kFewestWithoutMargin = 16;

bool is_collapsed(const OutputResult& output) {
  return output.worst_slice && output.worst_slice->counts && output.worst_slice->collapsed;
}

double slice_db(const OutputResult& output) {
  return output.worst_slice && output.worst_slice->counts ? output.worst_slice->sqnr_db
                                                          : kMaxSqnrDb;
}

OutputStatus by_error(const OutputResult& output) {
  if (!output.error.sqnr_db) return {&output, degraded, Reason::unmeasured};
  const double sqnr_db = *output.error.sqnr_db;
  if (is_collapsed(output)) return {&output, broken, Reason::collapse};
  if (sqnr_db < kBrokenSqnrDb) return {&output, broken, Reason::sqnr};
  if (sqnr_db < kFineSqnrDb) return {&output, degraded, Reason::sqnr};
  if (slice_db(output) < kFineSqnrDb) return {&output, degraded, Reason::slice};
  return {&output, fine, Reason::sqnr};
}

OutputStatus by_agreement(const OutputResult& output, double agreement) {
  const auto [low, high] = output.agreement_interval.value_or(Range{agreement, agreement});
  const OutputStatus error = by_error(output);
  if (agreement < kBrokenAgreement && high < kHighestBroken)
    return {&output, broken, Reason::agreement};
  if (error.status == broken)
    return {&output, high < kUsableAgreement ? broken : degraded, error.reason};

  const bool is_close = error.status == fine;
  const bool is_proved = agreement >= kFineAgreement && low >= kLeastFineAgreement;
  const bool is_implied = is_close && output.error.sqnr_db >= kConvincingSqnrDb &&
                          agreement >= kAgreementAmongTies && high >= kFineAgreement;
  if (is_proved || is_implied) return {&output, fine, is_proved ? Reason::agreement : Reason::sqnr};
  bool is_refuted = agreement < kFineAgreement && high < kFlawlessAgreement;
  if (is_close) {
    is_refuted = high - low < kNarrowInterval ? high < kFineAgreement
                                              : agreement > 0 && high < kUsableAgreement;
  }
  return {&output, is_refuted ? degraded : inconclusive, Reason::agreement};
}

bool is_lossless(const Analysis& analysis) {
  return !is_calibrated(analysis.provenance.candidate) &&
         std::ranges::all_of(analysis.outputs, [](const OutputResult& output) {
           return output.identical || output.error.sqnr_db >= kLosslessDb;
         });
}

/// Whether the inputs alone could be why the figures are bad. Two float32 models that differ do so
/// on any input, and rounding without ranges is as coarse on random values as on real ones.
bool may_blame_inputs(const Analysis& analysis) {
  const ModelSummary& candidate = analysis.provenance.candidate;
  if (has_gap(analysis, kRandomInputs) && is_calibrated(candidate)) return true;
  return (has_gap(analysis, kUnknownNormalization) || has_gap(analysis, kWrongInputs)) &&
         candidate.form != "float32";
}

bool has_faulty_layer(const Analysis& analysis) {
  return analysis.provenance.candidate.is_dump && count_faulty_layers(analysis) > 0;
}

}  // namespace

bool has_gap(const Analysis& analysis, std::string_view kind) {
  return std::ranges::count(analysis.gaps, kind, &Gap::kind) > 0;
}

OutputStatus status_of(const OutputResult& output) {
  // Steps on a cache run other nodes than a whole text does.
  const LanguageFigures& figures = output.language;
  const bool steps_differ = figures.wer > 0 || (figures.stepwise && figures.stepwise->kl > 0);
  if (output.identical && !steps_differ) return {&output, identical, Reason::identical};
  if (output.candidate_name.empty() && output.error.elements == 0)
    return {&output, degraded, Reason::missing};
  if (output.error.new_non_finite > 0) return {&output, broken, Reason::non_finite};
  if (const std::optional<Status> status = status_by_language(output))
    return {&output, *status, Reason::language};
  return output.agreement ? by_agreement(output, *output.agreement) : by_error(output);
}

OutputStatus deciding_output(const Analysis& analysis) {
  const auto badness = [](const OutputStatus& each) {
    const OutputResult& output = *each.output;
    return std::tuple(each.status, each.reason == Reason::non_finite, -output.agreement.value_or(2),
                      -output.error.sqnr_db.value_or(-kMaxSqnrDb));
  };
  OutputStatus worst;
  for (const OutputResult& output : analysis.outputs) {
    if (!output.is_main) continue;
    OutputStatus next = status_of(output);
    // A file that is missing from a dump is no evidence against the device.
    if (next.reason == Reason::missing && analysis.provenance.candidate.is_dump)
      next.status = inconclusive;
    if (!worst.output || badness(next) > badness(worst)) worst = next;
  }
  return worst;
}

Status measured_status(const Analysis& analysis) {
  const OutputStatus worst = deciding_output(analysis);
  if (has_faulty_layer(analysis)) return std::max(worst.status, degraded);
  if (worst.status == identical && dumps_differ(analysis)) return fine;
  // Only now do a layer's NaN and infinity count: a mask that overflows before Softmax is harmless.
  const bool has_task =
      worst.output && (worst.output->agreement || worst.reason == Reason::language);
  if (worst.status == degraded && !has_task && first_non_finite_layer(analysis)) return broken;
  return worst.status;
}

std::optional<Gap> sampling_gap(const Analysis& analysis) {
  if (has_faulty_layer(analysis)) return std::nullopt;
  const OutputStatus worst = deciding_output(analysis);
  const std::string samples = counted(analysis.samples, "sample");
  if (worst.status == inconclusive && worst.reason == Reason::language) {
    return Gap{
        kFewSamples,
        std::format("With only {}, the {} may lie on either side of its threshold.", samples,
                    deciding_figure(worst.output->language)),
        std::format("Compare on {} samples or more.", std::max<size_t>(8, 4 * analysis.samples))};
  }
  if (worst.status == inconclusive && worst.reason == Reason::agreement) {
    return Gap{
        kFewSamples,
        std::format("With only {}, this {} cannot separate a good model from a bad one.", samples,
                    agreement_name(worst.output->task)),
        std::format("Compare on {} samples or more.", std::max<size_t>(100, 2 * analysis.samples))};
  }
  if (worst.status != fine || is_lossless(analysis)) return std::nullopt;
  for (const OutputResult& output : analysis.outputs) {
    if (!output.is_main || output.task == Task::none || output.agreement ||
        status_by_language(output))
      continue;
    return Gap{kFewSamples,
               std::format("Neither side finds anything in {}, so there is no {}.", samples,
                           agreement_name(output.task)),
               "Give samples that show what the model is for, or add --task regression."};
  }
  // A dump is usually of one inference, and its verdict is of the device on that input.
  const ModelSummary& candidate = analysis.provenance.candidate;
  const auto has_margin = [](const OutputResult& output) {
    return !output.is_main || output.error.sqnr_db >= kConvincingSqnrDb ||
           language_db(output.language) >= kConvincingSqnrDb;
  };
  const size_t needed =
      std::ranges::all_of(analysis.outputs, has_margin) ? kFewestSamples : kFewestWithoutMargin;
  if (candidate.is_dump || !is_calibrated(candidate) || analysis.samples >= needed)
    return std::nullopt;
  return Gap{kFewSamples,
             std::format("{} cannot show whether the calibrated ranges hold.", samples),
             std::format("Compare on at least {}, and better on 100.", kFewestWithoutMargin)};
}

Status status_of(const Analysis& analysis) {
  const Status measured = measured_status(analysis);
  if (measured == identical) return has_gap(analysis, kPartialDump) ? inconclusive : identical;
  if (measured == fine) {
    const auto is_harmless = [&](const Gap& gap) {
      return gap.kind == kRandomInputs && is_lossless(analysis);
    };
    return std::ranges::all_of(analysis.gaps, is_harmless) ? fine : inconclusive;
  }
  // A replay has the device's own inputs, and an output is missing on any data.
  const bool is_certain =
      has_faulty_layer(analysis) || deciding_output(analysis).reason == Reason::missing;
  return !is_certain && may_blame_inputs(analysis) ? inconclusive : measured;
}

bool is_calibrated(const ModelSummary& candidate) {
  return candidate.is_dump || candidate.form == "Q/DQ" || candidate.form == "QOperator";
}

}  // namespace quantscope::inline analysis
