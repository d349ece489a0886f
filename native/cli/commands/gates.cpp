#include "native/cli/commands/gates.h"

#include <format>

#include "core/analysis/redact.h"
#include "core/base/strings.h"
#include "core/jobs/report_job.h"

namespace quantscope::native {

Gates::Gates(const config::CommonArguments& common, const Files& files) {
  for (const std::string& expression : common.fail_if) {
    if (std::optional<StatusGate> gate = StatusGate::parse(expression)) {
      conditions_.emplace_back(std::move(*gate));
    } else {
      conditions_.emplace_back(Gate(expression));
    }
  }
  if (!common.baseline) return;
  Analysis earlier = jobs::load_analysis(files, *common.baseline);
  compares_redacted_ = common.redact || is_free_of_samples(earlier);
  baseline_.emplace(compares_redacted_ ? redacted(earlier) : std::move(earlier), *common.baseline,
                    common.tolerances);
}

bool Gates::pass(const Analysis& analysis, Caller& caller, std::string_view name) const {
  const auto tell = [&](const std::string& sentence) {
    caller.tell(std::format("quantscope: {}{}{}", name, name.empty() ? "" : ": ", sentence));
  };
  bool passed = true;
  const auto check = [&](const auto& gate) { return gate.failure(analysis); };
  for (const auto& condition : conditions_) {
    if (const std::optional<std::string> failure = std::visit(check, condition)) {
      tell(*failure);
      passed = false;
    }
  }
  if (!baseline_) return passed;
  std::optional<Analysis> shared;
  const Analysis& now = compares_redacted_ ? shared.emplace(redacted(analysis)) : analysis;
  const std::vector<std::string> losses = baseline_->losses(now);
  if (!losses.empty()) tell("the result is worse than the baseline. " + join(losses, " "));
  if (const std::optional<std::string> caveat = baseline_->caveat(now)) tell(*caveat);
  return passed && losses.empty();
}

}  // namespace quantscope::native
