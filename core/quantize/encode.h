#pragma once

#include "core/base/host.h"
#include "core/calibrate/density.h"
#include "core/encodings/encodings.h"
#include "core/quantize/layout.h"

// From statistics and constants to the entries of a table of encodings.

namespace quantscope::quantize {

/// The values that decide a group's range, each channel weighted by its `importance` if given.
calibrate::Density density_of(const RangeGroup& group, const align::Gains& gains,
                              const calibrate::Statistics& statistics,
                              const calibrate::Importance* importance);

/// Coarsens a weight's scales until the bias fits 32 bits. Returns whether any had to grow.
bool make_room_for_bias(const std::vector<float>& bias, double input_scale, const Grid& grid,
                        Encoding& weight);

/// Coarsens symmetric int8 weights until no input can saturate a pair on x86 without VNNI. Few
/// pairs hold two large weights, so that costs far less than 7 bits for all.
void make_room_for_pairs(const LinearLayer& layer, const Graph& graph, const Grid& grid,
                         Encoding& weight);

/// The rule of the last region that touches the group, or else the model's.
calibrate::RangeRule rule_for(const RangeGroup& group, const Graph& graph,
                              const QuantizeSettings& settings);

Encoding encode_weight(const Tensor& weight, size_t output_axis, const QuantizeSettings& settings);

/// As int32, at the scale of the layer's accumulator. It stays in float32 if there is no such
/// scale, or if it would overflow, which alone returns false.
bool encode_bias(const LinearLayer& layer, const Graph& graph, Encodings& encodings);

}  // namespace quantscope::quantize
