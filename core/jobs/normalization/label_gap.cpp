#include "core/jobs/normalization/label_gap.h"

#include <algorithm>
#include <format>

#include "core/analysis/judging/verdict.h"
#include "core/analysis/wording.h"
#include "core/jobs/input_files.h"

namespace quantscope::jobs {
namespace {

/// From this accuracy on, no other preprocessing could do noticeably better.
constexpr double kBeyondDoubt = 0.95;
/// No classifier in use is this bad on data and labels that fit it.
constexpr double kLeastAccuracy = 0.1;

Gap gap_for(const diagnose::BetterInput& better) {
  return {
      kWrongInputs,
      std::format("The reference is right more often if it gets the samples {}.", better.change),
      better.flags.empty() ? "Prepare the arrays so, and run again."
                           : "Run again with " + better.flags_to_use() + "."};
}

}  // namespace

std::optional<LabelObjection> objection_from_labels(const Model& reference,
                                                    const std::vector<InputSpec>& inputs,
                                                    const DataOptions& options,
                                                    const Analysis& analysis, const Host& host) {
  const std::optional<Accuracy>& accuracy = analysis.accuracy;
  const auto scores =
      std::ranges::find(analysis.outputs, Task::classification, &OutputResult::task);
  if (!accuracy || accuracy->reference >= kBeyondDoubt || scores == analysis.outputs.end())
    return std::nullopt;
  const auto open = [&](const DataOptions& other) {
    return open_inputs(host.files, inputs, other);
  };
  if (auto better = diagnose::find_better_input(reference, scores->name, options, open, host))
    return LabelObjection{gap_for(*better), better};
  if (!accuracy->reference_interval || accuracy->reference_interval->max >= kLeastAccuracy)
    return std::nullopt;
  return LabelObjection{
      {kWrongInputs,
       std::format("The reference itself is right on only {} of the samples.",
                   percent(accuracy->reference)),
       "Check the preprocessing, and that the labels number the classes as the model does."}};
}

void heed_labels(const Model& reference, const DataOptions& options, Analysis& analysis,
                 const Host& host) {
  const auto objection =
      objection_from_labels(reference, inputs_of(reference), options, analysis, host);
  if (!objection) return;
  analysis.gaps.insert(analysis.gaps.begin(), objection->gap);
  judge(analysis);
}

}  // namespace quantscope::jobs
