#pragma once

#include <vector>

#include "core/quantize/editable_pair.h"

namespace quantscope::quantize {

/// Nothing if the given constant is a rounding of the exact one, by whatever method.
std::optional<ForeignWeight> as_foreign(const EditablePair& models, size_t layer,
                                        const std::string& constant);

/// Finds the products with such weights. If they are most, the model was trained on after the
/// reference was saved. Its own constants then become the exact ones, so that no remedy undoes that
/// training.
void keep_own_weights_if_foreign(EditablePair& models);

/// Tells the user that it has done so.
std::string note_on_own_weights(const EditablePair& models);

}  // namespace quantscope::quantize
