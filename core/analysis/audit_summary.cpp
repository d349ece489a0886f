#include "core/analysis/audit_summary.h"

#include <algorithm>
#include <cmath>
#include <format>

#include "core/analysis/wording.h"
#include "core/base/strings.h"

namespace quantscope::inline analysis {
namespace {

/// Less is within what another order of summation does.
constexpr double kNoticeableDb = 1;

std::string what_changes(const Analysis& analysis) {
  std::vector<std::string> parts;
  for (const auto& [role, plural] :
       {std::pair("weight", "weights"), {"activation", "activations"}, {"bias", "biases"}}) {
    const auto count = std::ranges::count(analysis.audit, role, &AuditEntry::role);
    if (count > 0) parts.push_back(std::format("{} {}", count, count == 1 ? role : plural));
  }
  if (parts.empty()) return "keeps every encoding";
  const std::string first = join(std::span(parts).first(parts.size() - 1));
  return "changes " + (first.empty() ? "" : first + " and ") + parts.back();
}

}  // namespace

bool is_audit(const Analysis& analysis) {
  return analysis.target && (analysis.samples == 0 || analysis.target->model_db);
}

std::vector<const AuditEntry*> rank_changes(const Analysis& analysis) {
  std::vector<const AuditEntry*> order;
  for (const AuditEntry& entry : analysis.audit) order.push_back(&entry);
  std::ranges::stable_sort(order, std::greater(), [](const AuditEntry* entry) {
    const bool is_comparable = entry->model_scale && entry->target_scale && entry->role != "bias";
    return std::pair(entry->cost_db.value_or(0),
                     is_comparable ? std::log(*entry->target_scale / *entry->model_scale) : 0);
  });
  return order;
}

std::vector<std::string> audit_summary(const Analysis& analysis) {
  if (!analysis.target) return {};
  const TargetRun& run = *analysis.target;
  std::vector<std::string> lines = {
      std::format("The target {} {}.", run.name, what_changes(analysis))};
  if (!run.model_db || !run.target_db) return lines;
  const double loss = *run.model_db - *run.target_db;
  if (loss < kNoticeableDb) {
    lines.push_back(std::format(
        "The outputs lose next to nothing on it: the model's own rounding leaves them at {}.",
        decibels(*run.model_db)));
    return lines;
  }
  lines.push_back(std::format("The outputs lose {} on it, from {} to {}.", decibels(loss),
                              decibels(*run.model_db), decibels(*run.target_db)));
  if (const auto changes = rank_changes(analysis);
      !changes.empty() && changes.front()->cost_db >= kNoticeableDb) {
    lines.push_back(std::format("The costliest change is to '{}'.", changes.front()->tensor));
  }
  if (run.fixed_db) lines.push_back(std::format("Fixed, they have {}.", decibels(*run.fixed_db)));
  return lines;
}

}  // namespace quantscope::inline analysis
