#pragma once

#include <optional>

#include "core/analysis/analysis.h"

namespace quantscope::inline analysis {

/// The figures per channel make up most of a large model's bundle, and their last digits, which are
/// noise, do not compress. This rounds them: an SQNR by at most 0.05%, and the others by 0.4%, a
/// cosine as its distance from 1. Counts and scales stay exact. Nothing if they are too few to
/// matter.
std::optional<Analysis> with_rounded_channels(const Analysis& analysis);

}  // namespace quantscope::inline analysis
