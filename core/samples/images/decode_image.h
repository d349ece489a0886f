#pragma once

#include <optional>
#include <string_view>

#include "core/base/files.h"
#include "core/samples/images/image.h"

namespace quantscope::inline samples {

/// A file in one of kImageFormats, whatever its extension, turned upright as its EXIF data says.
/// Transparency is dropped. `name` is what errors call it.
AnyImage decode_image(const File& file, std::string_view name);

/// Nothing for an image of fewer bits, which most formats show in their first bytes.
std::optional<Image16> decode_if_16_bit(const File& file, std::string_view name);

}  // namespace quantscope::inline samples
