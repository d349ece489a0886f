#include "core/search/score.h"

#include <algorithm>
#include <cmath>
#include <tuple>

#include "core/analysis/judging/status.h"

namespace quantscope::search {
namespace {

/// An output that stays above this has lost nothing that a task could notice.
constexpr double kAmpleDb = 40;
/// The agreement may fall by one sample's answer, which may be a near tie, but within these bounds.
constexpr Range kAgreementNoise = {0.05, 0.1};

/// Nothing for an output without an error figure, unless its shapes differ and no task judges it.
std::optional<double> sqnr_of(const OutputResult& output) {
  if (output.error.new_non_finite > 0) return -kMaxSqnrDb;
  if (output.error.elements == 0 && !output.identical && !output.agreement) return 0;
  return output.error.sqnr_db;
}

/// Below 0 dB an output is only noise, and more or less of it is no difference.
double gain_between(double before_db, double after_db) {
  return std::max(after_db, 0.0) - std::max(before_db, 0.0);
}

Proof compare_scores(const Score& before, const Score& after, bool has_lost_slice) {
  Proof proof{before.sqnr_db, after.sqnr_db, false, after.analysis.samples};
  if (before.agreement && after.agreement) proof.agreement = {*before.agreement, *after.agreement};
  if (before.analysis.accuracy && after.analysis.accuracy)
    proof.accuracy = {before.analysis.accuracy->candidate, after.analysis.accuracy->candidate};
  if (has_lost_slice && before.slice_db && after.slice_db && after.sqnr_db > -kMaxSqnrDb &&
      gain_between(*before.slice_db, *after.slice_db) >
          gain_between(before.sqnr_db, after.sqnr_db)) {
    proof.before_db = *before.slice_db;
    proof.after_db = *after.slice_db;
    proof.of_slice = true;
  }
  return proof;
}

}  // namespace

bool Score::is_at_least(const Score& other) const {
  const auto rank = [](const Score& score) {
    double sum_db = 0;
    for (const OutputResult& output : score.analysis.outputs)
      sum_db += output.is_main ? sqnr_of(output).value_or(0) : 0;
    return std::tuple(score.sqnr_db, score.agreement.value_or(0), sum_db);
  };
  return rank(*this) >= rank(other);
}

Score score_of(const Analysis& analysis) {
  Score score{
      {.samples = analysis.samples, .outputs = analysis.outputs, .accuracy = analysis.accuracy}};
  const auto lower = [](std::optional<double>& lowest, double value) {
    lowest = std::min(value, lowest.value_or(value));
  };
  bool all_have_figures = true;
  for (const OutputResult& output : analysis.outputs) {
    if (!output.is_main) continue;
    all_have_figures &= sqnr_of(output).has_value();
    score.sqnr_db = std::min(score.sqnr_db, sqnr_of(output).value_or(kMaxSqnrDb));
    if (output.worst_slice) lower(score.slice_db, output.worst_slice->sqnr_db);
    if (output.agreement) lower(score.agreement, *output.agreement);
  }
  // Where the number of boxes differs, no output has an error figure.
  if (score.sqnr_db == kMaxSqnrDb && !all_have_figures) score.sqnr_db = 0;
  return score;
}

bool has_a_lost_slice(const Analysis& analysis) {
  return std::ranges::any_of(analysis.outputs, [](const OutputResult& output) {
    const std::optional<Slice>& slice = output.worst_slice;
    return slice && slice->counts &&
           (slice->collapsed ||
            (slice->sqnr_db < kFineSqnrDb && output.error.sqnr_db >= kFineSqnrDb));
  });
}

bool does_harm(const Score& before, const Score& after) {
  const double one_answer = std::clamp(1 / static_cast<double>(after.analysis.samples),
                                       kAgreementNoise.min, kAgreementNoise.max);
  for (size_t i = 0; i < after.analysis.outputs.size(); ++i) {
    const OutputResult& was = before.analysis.outputs[i];
    const OutputResult& now = after.analysis.outputs[i];
    if (!now.is_main) continue;
    if (now.error.new_non_finite > 0 && was.error.new_non_finite == 0) return true;
    const double was_db = std::min(sqnr_of(was).value_or(0), kAmpleDb);
    if (gain_between(was_db, sqnr_of(now).value_or(was_db)) < -kLeastGainDb) return true;
    // The factor lets a loss of exactly one answer pass, however it was rounded.
    if (was.agreement && *was.agreement - now.agreement.value_or(1) > 1.001 * one_answer)
      return true;
  }
  return false;
}

std::optional<Proof> proof_of(const Score& before, const Score& after, bool has_lost_slice) {
  if (gain_of(before, after, has_lost_slice) < kLeastGainDb) return std::nullopt;
  return compare_scores(before, after, has_lost_slice);
}

double gain_of(const Score& before, const Score& after, bool has_lost_slice) {
  const Proof proof = compare_scores(before, after, has_lost_slice);
  return does_harm(before, after) ? 0 : gain_between(proof.before_db, proof.after_db);
}

}  // namespace quantscope::search
