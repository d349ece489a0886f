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

/// Of the worst slice if `may_be_of_slice` and that gains more than the worst output.
Proof proof_of(const Score& before, const Score& after, bool may_be_of_slice);
/// Below 0 dB, one ruin is no better than another.
double gain_in(const Proof& proof);
/// Less may be chance: any change of an encoding flips other codes downstream.
inline constexpr double kLeastGainDb = 1.5;

}  // namespace quantscope
