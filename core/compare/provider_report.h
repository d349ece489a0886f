#pragma once

#include "core/analysis/analysis.h"
#include "core/compare/plan.h"

namespace quantscope::compare {

/// Records the provider that ran a plan's candidate, and warns of what it left to the CPU.
void report_provider(const Provider& provider, const Plan& plan, Analysis& analysis);

}  // namespace quantscope::compare
