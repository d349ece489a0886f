#pragma once

#include <vector>

#include "core/diagnose/clues.h"
#include "core/diagnose/laboratory.h"
#include "core/diagnose/prescription.h"

namespace quantscope {

/// Tries each cause's remedies on the samples of `screen`, and proves the best on those of `proof`.
/// What recovers nothing, or nothing beyond an earlier cause's remedy, is left out.
std::vector<Finding> investigate(const Clues& clues, Laboratory& laboratory, const Examiner& screen,
                                 const Examiner& proof, const Invocation& invocation);

/// The suspicions as they are, for want of a trial. `why` goes into each.
std::vector<Finding> unproven_findings(const Clues& clues, const Invocation& invocation,
                                       const std::string& why);

}  // namespace quantscope
