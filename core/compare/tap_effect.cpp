#include "core/compare/tap_effect.h"

#include <cmath>
#include <format>

#include "core/analysis/wording.h"
#include "core/run/failures.h"

namespace quantscope::compare {
namespace {

/// Another order of summation alone flips enough codes to move a figure this far.
constexpr double kChaosDb = 1;
/// Above this, a difference is float rounding.
constexpr double kExactDb = 60;

double sqnr_db(const Tensor& reference, const Tensor& candidate) {
  if (reference.size() != candidate.size()) return -kMaxSqnrDb;
  ErrorTally tally(std::nullopt, ErrorTally::Histograms::no);
  tally.add(reference, candidate);
  return tally.figures().sqnr_db.value_or(-kMaxSqnrDb);
}

}  // namespace

std::optional<std::string> check_untouched(const Runtime& runtime, const Plan& plan,
                                           const std::vector<metrics::OutputPair>& outputs,
                                           const SampleInputs& probed) {
  // A simulated chip computes the same whatever is looked at.
  if (plan.models()->options.simulator) return std::nullopt;
  const align::ProbedModel& candidate = plan.candidate();
  const Runner runner(
      runtime, candidate.model(), candidate.model().graph.outputs,
      {.fusion = plan.models()->options.fusion, .on_provider = plan.models()->options.on_provider});
  Runner::Pass pass(runner, probed.candidate);
  try {
    for (const metrics::OutputPair& output : outputs) {
      const Tensor& reference = plan.reference().probed_outputs().at(output.reference);
      const double exposed = sqnr_db(reference, candidate.probed_outputs().at(output.candidate));
      const double untouched =
          sqnr_db(reference, candidate.decode(output.candidate, pass.get(output.candidate)));
      if (std::abs(exposed - untouched) <= kChaosDb || std::min(exposed, untouched) > kExactDb) {
        continue;
      }
      return std::format(
          "Exposing the candidate's tensors changes how ONNX Runtime computes it: on '{}', the "
          "output '{}' has {} with them exposed, as in all figures here, and {} without.",
          probed.name, output.reference, decibels(exposed), decibels(untouched));
    }
  } catch (const RuntimeError& error) {
    return "ONNX Runtime runs the candidate only with its tensors exposed. Otherwise it says: " +
           gist_of(error);
  }
  return std::nullopt;
}

}  // namespace quantscope::compare
