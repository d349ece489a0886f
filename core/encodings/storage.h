#pragma once

#include <optional>

#include "core/analysis/analysis.h"
#include "core/encodings/encoding.h"

namespace quantscope::inline encodings {

/// The values that lie `margin` codes beyond the ends of an encoding with one scale.
Range limits_of(const Encoding& encoding, double margin);

/// As an analysis tells of it.
Storage storage_of(ElementType type, const std::optional<Encoding>& encoding);

}  // namespace quantscope::inline encodings
