#include "core/jobs/quantize_passes.h"

#include <algorithm>

namespace quantscope {

PassesAround::PassesAround(const QuantizeRequest& request, const Host& host,
                           std::vector<PassResult>& steps, Remarks& remarks)
    : request_(request),
      host_(host),
      steps_(steps),
      remarks_(remarks),
      passes_(read_quantizer_passes(request, host.files)) {}

bool PassesAround::verify_and_report(const History& history, const DataOptions& data) {
  Verification verified = verify(history, data, host_);
  if (!verified.failure.empty()) throw PassFailed(verified.failure + " Nothing was written.");
  std::ranges::move(verified.passes, std::back_inserter(steps_));
  std::ranges::move(verified.remarks.notes, std::back_inserter(remarks_.notes));
  std::ranges::move(verified.remarks.warnings, std::back_inserter(remarks_.warnings));
  return !verified.result_lacks_operator;
}

std::optional<Document> PassesAround::preprocess(Document original) {
  if (passes_.before.empty()) return std::nullopt;
  History history = run_passes(std::move(original), passes_.before, host_);
  const bool keeps_ends = has_same_ends(history.original.graph, history.result.model.graph);
  verify_and_report(history, keeps_ends ? request_.data : DataOptions());
  if (!keeps_ends) {
    remarks_.notes.emplace_back(
        "The passes changed the inputs or outputs, so the data is for the preprocessed model, and "
        "the result is compared with that.");
  }
  return std::move(history.result);
}

bool PassesAround::postprocess(Model& quantized) {
  if (passes_.after.empty()) return false;
  History history = run_passes({quantized}, passes_.after, host_);
  result_runs_ = verify_and_report(history, request_.data);
  quantized = std::move(history.result.model);
  return std::ranges::any_of(history.revisions,
                             [](const Revision& each) { return each.outcome.changed() > 0; });
}

}  // namespace quantscope
