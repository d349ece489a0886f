#pragma once

#include <optional>
#include <vector>

#include "core/dumps/match/two_dumps/dump_pairs.h"
#include "core/dumps/match/two_dumps/shared_samples.h"
#include "core/metrics/layer_tally.h"

namespace quantscope::dumps {

/// One sample's two tensors as they are stored, but in one shape.
struct StoredPair {
  Tensor reference;
  Tensor candidate;
};

/// One row of a comparison of two dumps, in the making.
class DumpPairTally {
 public:
  DumpPairTally(const DumpPair& pair, size_t rows) : pair_(pair), rows_(rows), row_(pair.row) {}

  /// Nothing if a file is missing or unfit, which is then added to `lost`.
  std::optional<StoredPair> read(const SharedSample& sample, std::vector<Unmatched>& lost) const;
  /// The first sample settles the scales. False if there is none, for `read`'s reasons.
  bool add(size_t index, const SharedSample& sample, std::vector<Unmatched>& lost);

  // Once a sample has been added:

  /// As numbers in the same units.
  StoredPair decoded(const StoredPair& stored) const;
  /// Whether the figures count codes, for want of a scale.
  bool in_codes() const { return in_codes_; }
  LayerResult result() const;

 private:
  void settle(const DumpTensor& reference, const DumpTensor& candidate, const StoredPair& first);
  void settle_codes(const StoredPair& first);
  void compare_codes(size_t sample, const StoredPair& stored);
  /// The candidate's, if it is real.
  std::optional<Encoding> storage() const { return in_codes_ ? std::nullopt : candidate_encoding_; }

  const DumpPair& pair_;
  size_t rows_;
  LayerResult row_;
  std::optional<Encoding> reference_encoding_;
  std::optional<Encoding> candidate_encoding_;
  int64_t code_shift_ = 0;  ///< of the candidate's codes against the reference's
  bool in_codes_ = false;
  std::optional<CodeDifferences> differences_;
  std::optional<metrics::LayerTally> tally_;
};

}  // namespace quantscope::dumps
