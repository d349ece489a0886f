// Names what was done to an input, as a clause: "its red and blue are swapped (BGR against RGB)".

#pragma once

#include <optional>
#include <string>

#include "core/stats/figures.h"
#include "core/tensor/tensor.h"

namespace quantscope::diagnose {

/// From the ranges alone, if both are those of a usual way to prepare pixels, and not of the same.
std::optional<std::string> transform_between(Range calibrated, Range data);

/// From the two tensors, which have one shape. Nothing if no common mistake explains the
/// difference.
std::optional<std::string> transform_between(const Tensor& expected, const Tensor& actual);

/// The axis of an image's three colours, if the shape is like one's.
std::optional<size_t> rgb_axis(const Shape& shape);
/// These take a float32 tensor that has one.
Tensor with_colours_swapped(const Tensor& image);
/// As if its memory had been filled in the other layout, or as it is once that is undone.
Tensor in_other_layout(const Tensor& image);
Tensor from_other_layout(const Tensor& image);

}  // namespace quantscope::diagnose
