#pragma once

#include <string>
#include <vector>

#include "core/align/alignment.h"

namespace quantscope {

struct OutputPair {
  std::string reference;
  std::string candidate;
};

/// By name, then through paired layers, then by position among those of one size. What stays
/// unpaired is added to `unmatched`.
std::vector<OutputPair> pair_outputs(const ProbedModel& reference, const ProbedModel& candidate,
                                     const Alignment& alignment, std::vector<Unmatched>& unmatched);

}  // namespace quantscope
