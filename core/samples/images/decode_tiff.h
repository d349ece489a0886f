#pragma once

#include <string_view>

#include "core/samples/images/image.h"

namespace quantscope::inline samples {

/// Upright, and without transparency. Refuses a stack of pages, and samples other than unsigned
/// integers of up to 8 bits or of 16. `name` is what errors call it.
AnyImage decode_tiff(std::string_view bytes, std::string_view name);

}  // namespace quantscope::inline samples
