// The one figure of all searches: the verdict's metrics on the verdict's outputs.

#pragma once

#include <optional>

#include "core/analysis/analysis.h"

namespace quantscope::search {

/// A smaller change may be chance: any change of an encoding flips other codes downstream.
inline constexpr double kLeastGainDb = 1.5;

/// A model's main outputs against the reference's. Each figure is that of the worst output.
struct Score {
  Analysis analysis;  ///< with the outputs and the accuracy alone
  double sqnr_db =
      kMaxSqnrDb;  ///< or its `language_db`; the lowest there is for new non-finite values
  std::optional<double> slice_db;
  std::optional<double> agreement;
  std::optional<double> wer;

  /// By the worst output's SQNR. The agreement and the other outputs break a tie.
  bool is_at_least(const Score& other) const;
};

/// The figures of an analysis that has more.
Score score_of(const Analysis& analysis);

/// Whether an output has a slice that has collapsed, or that is bad while the whole looks good.
bool has_a_lost_slice(const Analysis& analysis);

/// What a remedy did to the worst output, or to a diverged one that gains over twice as much.
/// Nothing if its gain may be chance, or if any main output or agreement is worse by more than
/// chance. The worst slice counts only if one is lost: otherwise it is mostly noise.
std::optional<Proof> proof_of(const Score& before, const Score& after, bool has_lost_slice = false);
/// The gain in dB by which remedies are chosen for a proof, however small. It is 0 for one that
/// does harm, unless it gains far more than it loses.
double gain_of(const Score& before, const Score& after, bool has_lost_slice = false);

}  // namespace quantscope::search
