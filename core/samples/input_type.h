#pragma once

#include <string_view>

#include "core/samples/samples.h"

namespace quantscope::inline samples {

/// The tensor in the input's element type. Floats may round; any other change of a value, overflow
/// included, is an InputError with this subject and next step.
Tensor to_input_type(const Tensor& tensor, const InputSpec& input, std::string_view subject,
                     std::string_view next_step);

}  // namespace quantscope::inline samples
