#pragma once

#include <optional>
#include <string>

#include "core/search/evaluator.h"

namespace quantscope::search {

/// Less may be chance: any change of an encoding flips other codes downstream.
inline constexpr double kLeastGainDb = 1.5;

/// What a remedy did to the outputs, on one set of samples.
class Recovery {
 public:
  /// The worst slice counts only if one is lost: otherwise it is mostly chance.
  Recovery(const Score& before, const Score& after, bool has_lost_slice = false);

  /// Of the worst output, the worst slice or all outputs on average, whichever is most. Below 0 dB,
  /// one ruin is no better than another.
  double gain_db() const { return gain_db_; }
  /// Nothing if the gain may be chance.
  std::optional<Proof> proof() const;
  /// The output that the proof is of, if that is not the worst: an output that is all but 0 in
  /// these samples may be beyond any remedy.
  const std::string& output() const { return output_; }

 private:
  Proof proof_;
  double gain_db_;
  std::string output_;
};

/// Whether an output has a slice that has collapsed, or that is bad while the whole looks good.
bool has_a_lost_slice(const Analysis& analysis);

}  // namespace quantscope::search
