#pragma once

#include <string_view>

#include "core/samples/samples.h"

namespace quantscope::inline samples {

/// Whether the text is numbers, true or false, with commas between: "16000", "1,2,3".
bool is_literal(std::string_view text);

/// A literal in the input's type. One value gives a scalar, which is to fill the input; several
/// take the input's shape.
Tensor parse_literal(std::string_view text, const InputSpec& input);

}  // namespace quantscope::inline samples
