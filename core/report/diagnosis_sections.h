// What a report says of causes, remedies and a search for them.

#pragma once

#include <span>

#include "core/report/outline.h"

namespace quantscope::report::outline {

Section findings(std::span<const Finding> all);
Section ladder(const Analysis& analysis);
/// Accuracy against cost, for each model that `tune` tried.
Section tuning_curve(const Analysis& analysis);

}  // namespace quantscope::report::outline
