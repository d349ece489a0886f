#pragma once

#include <string_view>

#include "core/base/files.h"
#include "core/samples/image.h"

namespace quantscope {

/// A JPEG, PNG or BMP file, whatever its extension, turned upright as its EXIF data says.
/// Transparency is dropped, and 16-bit samples keep their high byte. `name` is what errors call it.
Image decode_image(const File& file, std::string_view name);

}  // namespace quantscope
