#include "core/search/output_error.h"

#include <algorithm>
#include <cmath>

#include "core/analysis/judging/language_status.h"
#include "core/stats/tensor_errors.h"

namespace quantscope::search {

OutputError::OutputError(const Criterion& criterion)
    : criterion_(&criterion),
      task_(metrics::with_caches_as_state(criterion.task, criterion.outputs)),
      sums_(criterion.outputs.size()) {
  if (task_.metric) return;
  metrics_ = metrics::metrics_for(task_.named, criterion.evidence);
  std::erase_if(metrics_, [](const auto& metric) {
    return metric->task != Task::language_model && metric->task != Task::transcription &&
           metric->task != Task::embedding;
  });
}

void OutputError::add(const Sample& sample, const Padding::Filter& real_part,
                      const TensorMap& expected, const TensorMap& actual) {
  std::vector<Tensor> exact(sums_.size());
  std::vector<Tensor> changed(sums_.size());
  for (size_t i = 0; i < sums_.size(); ++i) {
    const auto& [in_reference, name, axes] = criterion_->outputs[i];
    if (!task_.is_main(in_reference) || !expected.contains(name)) continue;
    exact[i] = real_part(name, expected.at(name));
    changed[i] = real_part(name, actual.at(name));
    sums_[i].merge(errors_between(exact[i], changed[i]));
  }
  for (const auto& metric : metrics_) {
    if (exact[metric->outputs[0]].rank() > 0) metric->add(sample, exact, changed);
  }
}

std::optional<ErrorFigures> OutputError::worst() const {
  std::vector<ErrorFigures> figures;
  for (const ErrorSums& sums : sums_) figures.push_back(sums.figures());
  for (const auto& metric : metrics_) {
    OutputResult result;
    metric->report(result);
    ErrorFigures& own = figures[metric->outputs[0]];
    own.sqnr_db = language_db(result.language);
    if (own.sqnr_db)
      own.noise_to_signal = *own.sqnr_db < kMaxSqnrDb ? std::pow(10, -*own.sqnr_db / 10) : 0;
  }
  std::erase_if(figures,
                [](const ErrorFigures& each) { return each.elements + each.non_finite == 0; });
  if (figures.empty()) return std::nullopt;
  return *std::ranges::max_element(figures, {},
                                   [](const ErrorFigures& each) { return noise_of(each); });
}

double noise_of(const std::optional<ErrorFigures>& impact) {
  constexpr double kMost = 4;
  if (!impact) return 0;
  return impact->new_non_finite > 0 ? 2 * kMost
                                    : std::min(impact->noise_to_signal.value_or(0), kMost);
}

}  // namespace quantscope::search
