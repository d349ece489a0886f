#include "core/search/step_log.h"

namespace quantscope::search {

bool StepLog::record(PassResult step, const EncodedModel& model, double allowance_db) {
  if (evaluator_) {
    Score score = evaluator_->score(model);
    step.sqnr_db = score.sqnr_db;
    step.kept =
        !best_ || score.is_at_least(*best_) || score.sqnr_db > best_->sqnr_db - allowance_db;
    if (step.kept) best_ = std::move(score);
  }
  return steps_.emplace_back(std::move(step)).kept;
}

}  // namespace quantscope::search
