#pragma once

#include <string>
#include <vector>

#include "core/quantize/editable_pair.h"
#include "core/samples/sample_set.h"

namespace quantscope::diagnose {

/// A tensor that is far larger at a few tokens than at the others.
struct TokenPeaks {
  float usual = 0;  ///< the median of the tokens' largest magnitudes
  float largest = 0;
  size_t count = 0;  ///< of the tokens that stand out
  size_t all = 0;
  std::vector<std::string> tokens;  ///< a few of those, such as "'[SEP]'" or "the first token"
};

/// Of the activations that are rounded under one scale, statically or dynamically. The samples fit
/// the pair. Empty unless they are token ids.
ByName<TokenPeaks> find_token_peaks(const quantize::EditablePair& models, const SampleSet& samples,
                                    const Host& host);

}  // namespace quantscope::diagnose
