#pragma once

#include <functional>
#include <span>

#include "core/kernels/integer_layer.h"
#include "core/kernels/loops.h"

namespace quantscope::kernels {

/// Computes the places of a group of channels from their values. Groups are counted within a
/// sample.
using Slide =
    std::function<void(size_t group, std::span<const Lanes> input, std::span<Lanes> places)>;
/// Writes one channel's codes from what the slide left at its places.
using WriteChannel =
    std::function<void(size_t channel, std::span<double> places, Tensor& codes, size_t offset)>;

/// A layer in which each channel of the result follows from the same channel of the input.
Tensor channel_by_channel(const IntegerLayer& layer, const Tensor& input, const Shape& place_shape,
                          const Slide& slide, const WriteChannel& write);

}  // namespace quantscope::kernels
