#include "core/search/recovery.h"

#include "core/analysis/status.h"

namespace quantscope::search {
namespace {

double gain_between(double before_db, double after_db) {
  return std::max(after_db, 0.0) - std::max(before_db, 0.0);
}

double sqnr_of(const OutputResult& output) {
  return output.error.new_non_finite > 0 ? -kMaxSqnrDb : output.error.sqnr_db.value_or(0);
}

}  // namespace

Recovery::Recovery(const Score& before, const Score& after, bool has_lost_slice)
    : proof_{before.sqnr_db, after.sqnr_db, false, after.analysis.samples},
      gain_db_(gain_between(before.sqnr_db, after.sqnr_db)) {
  if (before.agreement && after.agreement) proof_.agreement = {*before.agreement, *after.agreement};
  if (before.analysis.accuracy && after.analysis.accuracy) {
    proof_.accuracy = {before.analysis.accuracy->candidate, after.analysis.accuracy->candidate};
  }
  if (after.sqnr_db == -kMaxSqnrDb) return;
  if (has_lost_slice && before.slice_db && after.slice_db &&
      gain_between(*before.slice_db, *after.slice_db) > gain_db_) {
    proof_.before_db = *before.slice_db;
    proof_.after_db = *after.slice_db;
    proof_.of_slice = true;
    gain_db_ = gain_between(*before.slice_db, *after.slice_db);
  }

  const std::vector<OutputResult>& outputs = after.analysis.outputs;
  double mean = 0;
  std::optional<size_t> witness;  // the worst of those that gain
  for (size_t i = 0; i < outputs.size(); ++i) {
    const double gain = gain_between(sqnr_of(before.analysis.outputs[i]), sqnr_of(outputs[i]));
    mean += gain / static_cast<double>(outputs.size());
    if (gain >= kLeastGainDb && (!witness || sqnr_of(outputs[i]) < sqnr_of(outputs[*witness])))
      witness = i;
  }
  if (gain_db_ < kLeastGainDb && mean >= kLeastGainDb && witness) {
    proof_.before_db = sqnr_of(before.analysis.outputs[*witness]);
    proof_.after_db = sqnr_of(outputs[*witness]);
    proof_.of_slice = false;
    output_ = outputs[*witness].name;
  }
  gain_db_ = std::max(gain_db_, mean);
}

std::optional<Proof> Recovery::proof() const {
  return gain_db_ >= kLeastGainDb ? std::optional(proof_) : std::nullopt;
}

bool has_a_lost_slice(const Analysis& analysis) {
  return std::ranges::any_of(analysis.outputs, [](const OutputResult& output) {
    const std::optional<Slice>& slice = output.worst_slice;
    return slice && slice->counts &&
           (slice->collapsed ||
            (slice->sqnr_db < kFineSqnrDb && output.error.sqnr_db >= kFineSqnrDb));
  });
}

}  // namespace quantscope::search
