#include "core/analysis/wording.h"

#include <format>

#include "core/analysis/judging/language_status.h"
#include "core/base/strings.h"

namespace quantscope::inline analysis {

std::string_view name_of(Status status) {
  switch (status) {
    case Status::unmeasured: return "unmeasured";
    case Status::identical: return "identical";
    case Status::fine: return "fine";
    case Status::inconclusive: return "inconclusive";
    case Status::degraded: return "degraded";
    case Status::broken: return "broken";
  }
  return {};
}

std::string_view name_of(MatchMethod method) {
  switch (method) {
    case MatchMethod::structure: return "structure";
    case MatchMethod::name: return "name";
    case MatchMethod::value: return "value";
    case MatchMethod::map: return "map";
  }
  return {};
}

std::string_view name_of(Task task) {
  const auto index = static_cast<size_t>(task);
  return index < kTasks.size() ? kTasks[index].name : "";
}

std::string_view name_of(Side side) {
  switch (side) {
    case Side::reference: return "reference";
    case Side::candidate: return "candidate";
  }
  return {};
}

std::string_view agreement_name(Task task) { return kTasks[static_cast<size_t>(task)].metric; }

std::vector<std::string> lines_of(const Verdict& verdict) {
  const std::vector<std::string_view> lines = split(verdict.summary, '\n');
  return {lines.begin(), lines.end()};
}

std::string label_of(const LayerResult& layer) {
  return std::format("'{}'{}", layer.tensor,
                     layer.op_type.empty() ? "" : " (" + layer.op_type + ")");
}

std::string name_of(const WeightResult& weight) {
  const std::string& name = weight.tensor;
  const bool is_numbered = name.starts_with("onnx::") || name.starts_with("val_") ||
                           name.find_first_not_of("0123456789") == std::string::npos;
  if (!is_numbered || weight.layer.empty()) return name;
  return weight.layer + (weight.distribution.shape.size() > 1 ? " weight" : " bias");
}

std::string decibels(double sqnr_db) {
  const std::string text = std::format("{:.1f} dB", sqnr_db);
  return text == "-0.0 dB" ? "0.0 dB" : text;
}

std::string describe(const Proof& proof) {
  const auto change = [](const char* figure, Change of, auto text) {
    return std::format("{} goes from {} to {}", figure, text(of.before), text(of.after));
  };
  if (proof.wer && proof.kl && std::max(proof.wer->before, proof.wer->after) > 0)
    return change("word error rate", *proof.wer, percent) + ", and the " +
           change("KL divergence", *proof.kl, kl_text);
  if (proof.kl) return change("KL divergence", *proof.kl, kl_text);
  if (proof.pooled_cosine) return change("pooled cosine", *proof.pooled_cosine, cosine_text);
  const std::string name = proof.output ? std::format(" '{}'", *proof.output) : "";
  return std::format("{}{} goes from {} to {}", proof.of_slice ? "worst slice" : "output", name,
                     proof.before_db == -kMaxSqnrDb ? "NaN or infinity" : decibels(proof.before_db),
                     decibels(proof.after_db));
}

std::string percent(double share) {
  if (share > 0 && share < 0.001) return "<0.1%";
  if (share > 0.999 && share < 1) return ">99.9%";
  return std::format("{:.1f}%", 100 * share);
}

}  // namespace quantscope::inline analysis
