#pragma once

#include <optional>

#include "core/analysis/excerpts.h"
#include "core/samples/samples.h"

namespace quantscope::inline samples {

/// Which axis holds the colours, if a tensor has the shape of an image.
std::optional<size_t> colour_axis(const Shape& shape);

/// The first image in a tensor, with its least value black and its greatest white, shrunk to
/// `most_side`. Nothing if the tensor does not have the shape of an image.
std::optional<Picture> picture_of(const Tensor& tensor, size_t most_side, bool is_bgr = false);

/// Of the sample's first input that has one.
std::optional<Picture> thumbnail_of(const Sample& sample);

}  // namespace quantscope::inline samples
