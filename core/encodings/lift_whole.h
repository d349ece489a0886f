#pragma once

#include "core/encodings/encodings.h"

namespace quantscope::inline encodings {

/// A Q/DQ, QOperator, dynamic or float16 model as a float32 model that runs, and the encodings
/// with which `write_encodings` makes it compute the same again. Throws InputError for what they
/// cannot express. Unlike `lift`, it decodes every weight.
EncodedModel lift_whole(Model model);

}  // namespace quantscope::inline encodings
