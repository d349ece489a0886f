#pragma once

#include <string>

#include "core/encodings/encodings.h"

namespace quantscope::inline encodings {

/// Lifts a model and decodes all its weights: a float32 model that runs, and the encodings with
/// which `write_encodings` makes it compute the same again. Opaque nodes stay in it as they are.
/// Throws InputError if a weight's scales do not fit it.
EncodedModel decode_model(Model model);

/// Likewise, for work that needs every encoding. It also throws if there is an opaque node.
EncodedModel decode_fully(Model model);

/// The operators of the opaque nodes, as in "ConvInteger, QAttention".
std::string opaque_operators(const EncodedModel& model);
/// Throws the InputError of `decode_fully`.
[[noreturn]] void refuse_opaque(const EncodedModel& model);

}  // namespace quantscope::inline encodings
