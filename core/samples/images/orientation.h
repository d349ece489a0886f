#pragma once

#include <string_view>

#include "core/samples/images/image.h"

namespace quantscope::inline samples {

/// The orientation's number in EXIF data from the TIFF header on; 1 if it is missing or malformed.
uint64_t exif_orientation(std::string_view exif);

/// The image as a viewer shows it. An unknown orientation leaves it as it is.
template <typename Level>
ImageOf<Level> upright(ImageOf<Level> image, uint64_t orientation);

}  // namespace quantscope::inline samples
