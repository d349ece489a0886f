#pragma once

#include <string_view>

#include "core/base/error.h"
#include "core/samples/images/image.h"

namespace quantscope::inline samples {

inline constexpr std::string_view kImageFormats = "JPEG, PNG, BMP, WebP or TIFF";

/// The name of the format that the extension stands for, whether it is read or not; or empty.
std::string_view image_format_named(std::string_view path);
/// Likewise, by a file's first bytes.
std::string_view image_format_of(std::string_view content);

/// Throws InputError, naming the format, unless it is one of kImageFormats.
void require_readable_format(std::string_view format, std::string_view name);
/// Throws InputError if the image is empty or too large.
void require_decodable_size(ImageSize size, std::string_view name);
InputError undecodable_image(std::string_view name, std::string_view detail);

}  // namespace quantscope::inline samples
