#pragma once

#include <vector>

#include "core/targets/chip_layers.h"
#include "core/targets/target.h"

namespace quantscope::targets {

/// For each output channel, the largest possible sum divided by the largest that the chip holds.
/// Above 1, some input makes it overflow or saturate.
struct Headroom {
  std::vector<double> accumulator;
  std::vector<double> pairs;  ///< of x86's two products
  std::vector<double> bias;
  int accumulator_bits = 0;
};

/// Of a quantized layer that is linear. Empty if its weights have scales for blocks.
Headroom headroom_of(const Layer& layer, const EncodedModel& model, const Target& target);

/// The `pairs` of a layer with 8-bit inputs on x86 without VNNI. Zeros if it multiplies no pairs.
std::vector<double> pair_headroom(const LinearLayer& linear, const Graph& graph,
                                  const Encoding& weight);

/// Whether the layer has a headroom: it is a static product, or a dynamic MatMul.
bool multiplies_codes(const Layer& layer, const Encodings& encodings);

}  // namespace quantscope::targets
