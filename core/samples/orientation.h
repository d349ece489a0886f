#pragma once

#include <string_view>

#include "core/samples/image.h"

namespace quantscope {

/// The image as a viewer shows it, given its EXIF data from the TIFF header on. Data that is
/// missing or malformed leaves it as it is.
Image upright(Image image, std::string_view exif);

}  // namespace quantscope
