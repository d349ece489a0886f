#pragma once

#include <optional>
#include <span>

#include "core/analysis/excerpts.h"
#include "core/samples/images/image_layout.h"
#include "core/samples/samples.h"

namespace quantscope::inline samples {

/// Which axis holds the colours, if a tensor has the shape of an image.
std::optional<size_t> colour_axis(const Shape& shape);

/// The first image in a tensor, with its least value black and its greatest white, shrunk to
/// `most_side`. Nothing if the tensor does not have the shape of an image.
std::optional<Picture> picture_of(const Tensor& tensor, size_t most_side, bool is_bgr = false);

/// Of the sample's first input that has one. A large one leaves room for boxes and masks.
std::optional<Picture> thumbnail_of(const Sample& sample, bool is_large = false);
/// Of the input that the thumbnail shows.
std::optional<ImageLayout> pictured_layout(const Sample& sample);

/// The first `height` rows of classes, each class in its own colour, shrunk like a large thumbnail.
Picture mask_picture(std::span<const int64_t> classes, size_t width, size_t height);

}  // namespace quantscope::inline samples
