#pragma once

#include <cstdint>

#include "core/encodings/encodings.h"

namespace quantscope::inline encodings {

inline constexpr int64_t kFirstOpsetWithBlocks = 21;

/// The oldest opset whose quantizers take codes of this type, with a scale for each channel.
int64_t oldest_opset_for(ElementType codes);

/// The opset of the model that `write_encodings` makes.
int64_t opset_to_write(const Model& model, const Encodings& encodings);

/// The model with Q/DQ pairs, Casts, and the operators of its dynamic nodes and packed weights. Its
/// inputs and outputs stay as they are, and its opset rises if it must. Entries for what the graph
/// lacks are ignored.
Model write_encodings(Model model, const Encodings& encodings);

}  // namespace quantscope::inline encodings
