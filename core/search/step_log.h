#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/search/evaluator.h"

namespace quantscope::search {

/// Measures the steps of `quantize` one after the other, and records them for the report.
class StepLog {
 public:
  /// Without an evaluator, every step stays. Both arguments must outlive it.
  StepLog(std::vector<PassResult>& steps, const Evaluator* evaluator)
      : steps_(steps), evaluator_(evaluator) {}

  /// Returns whether the step stays: if its model scores no lower than the last one that stayed,
  /// or lower by no more than `allowance_db`.
  bool record(PassResult step, const EncodedModel& model, double allowance_db = 0);
  /// The next step stays, whatever its score.
  void forget() { best_.reset(); }
  /// The next step has to match this model, which is not recorded.
  void start_from(const EncodedModel& model) { best_ = evaluator_->score(model); }

 private:
  std::vector<PassResult>& steps_;
  const Evaluator* evaluator_;
  std::optional<Score> best_;
};

}  // namespace quantscope::search
