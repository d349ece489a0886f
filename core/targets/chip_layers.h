#pragma once

#include <vector>

#include "core/encodings/encodings.h"
#include "core/graph/layers.h"

namespace quantscope::targets {

/// What a chip computes in one step: a node with the bias and the activation that follow it before
/// any quantizer. In graph order.
std::vector<Layer> find_chip_layers(const EncodedModel& model);

/// Whether a ReLU6, or a Clip from 0 or between opposites, ends the layer.
bool has_fixed_top(const Layer& layer);

}  // namespace quantscope::targets
