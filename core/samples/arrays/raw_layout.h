#pragma once

#include <span>

#include "core/samples/samples.h"

namespace quantscope::inline samples {

/// Whether the input is NHWC. Any other of three or four axes counts as NCHW.
bool is_channels_last(const InputSpec& input);

/// A sample whose values were stored as NHWC for an NCHW input, or the reverse, put in order.
Tensor from_other_order(const Tensor& sample, const InputSpec& input);

/// Whether the samples are colour images that are far smoother when read in the other order.
bool shows_other_order(std::span<const Tensor> samples, const InputSpec& input);

}  // namespace quantscope::inline samples
