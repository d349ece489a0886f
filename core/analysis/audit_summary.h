#pragma once

#include <string>
#include <vector>

#include "core/analysis/analysis.h"

namespace quantscope::inline analysis {

/// Whether the target is its subject, rather than where a comparison ran.
bool is_audit(const Analysis& analysis);

/// The costliest first, or else those whose scale changes most.
std::vector<const AuditEntry*> rank_changes(const Analysis& analysis);

/// What the target changes, and what that was measured to cost. Empty without a target.
std::vector<std::string> audit_summary(const Analysis& analysis);

}  // namespace quantscope::inline analysis
