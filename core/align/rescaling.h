#pragma once

#include <vector>

#include "core/align/alignment.h"
#include "core/align/channel_factors.h"

// Equalization and SmoothQuant multiply a tensor's channels by some gains, and divide the weights
// that read it by the same. The model's function stays; its tensors and weights do not.
//
// Gains are fitted to the weights that write a tensor, followed through the layers that commute
// with them, and believed only if the weights that read the tensor cancel them. A gain that
// nothing cancels is an error, and stays in the figures.

namespace quantscope::align {

/// What the candidate does to one pair of layers on purpose.
struct Rescaling {
  /// The candidate's tensor is the reference's times these, along its channel axis.
  Factors gains;
  /// The candidate's main weight is the reference's times these, by output and by input channel.
  /// They include what was folded into it, such as a BatchNormalization.
  Factors weight_outputs;
  Factors weight_inputs;
};

/// One for each of the alignment's pairs. Whoever made the candidate may tell its `known` gains.
std::vector<Rescaling> find_rescaling(const ProbedModel& reference, const ProbedModel& candidate,
                                      const Alignment& alignment, const Gains* known);

}  // namespace quantscope::align
