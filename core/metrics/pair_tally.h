#pragma once

#include <optional>

#include "core/analysis/analysis.h"
#include "core/encodings/encoding.h"
#include "core/stats/error_tally.h"
#include "core/stats/storage_tally.h"

namespace quantscope::metrics {

/// All that is measured of a tensor of the reference and its counterpart, be it layer or weight.
struct PairTally {
  PairTally(std::optional<size_t> channel_axis, std::optional<ElementType> stored_as,
            std::optional<Encoding> stored_under);

  /// Values and the limits that they should keep, in the same units.
  struct Reach {
    Tensor values;
    Extent limits;
  };
  /// For values that the candidate is to store. Nothing if its format has no limits to speak of.
  std::optional<Reach> reach_of(const Tensor& values) const;

  void append(PairTally later);
  void pack(Packer& packer) { packer(error, clipped, codes); }

  /// `isolated` may be null.
  Distribution distribution(const ErrorTally* isolated) const;

  std::optional<ElementType> narrowed_to;
  std::optional<Encoding> encoding;
  ErrorTally error;
  ClipTally clipped;
  CodeTally codes;
};

}  // namespace quantscope::metrics
