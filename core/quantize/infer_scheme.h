#pragma once

#include "core/quantize/editable_pair.h"

namespace quantscope::quantize {

/// Sets the pair's scheme, and how each layer was narrowed against saturation, from the given
/// encodings. A remedy has to keep to them, as the user's hardware may need them.
void infer_scheme(EditablePair& models);

}  // namespace quantscope::quantize
