// What an importer does to a model, in this order. Each rule has a file of its own.

#pragma once

#include "core/targets/change_log.h"

namespace quantscope::targets {

/// Takes out the quantizers between layers and their clamps.
void fuse_clamps(EncodingChangeLog& change_log);
/// Puts what the chip has in place of a Sigmoid, and of a LeakyRelu's slope.
void replace_operators(EncodingChangeLog& change_log);
/// Gives every tensor but the biases a type, a zero point and scales that the chip has.
void fit_grids(EncodingChangeLog& change_log);
/// Derivation::from_ranges
void derive_from_ranges(EncodingChangeLog& change_log);
/// Derivation::shift_chain
void derive_shift_chain(EncodingChangeLog& change_log);
/// Makes the two sides of a tied layer agree. Returns whether they did not.
bool tie_layer(EncodingChangeLog& change_log, const Layer& layer);
void tie_scales(EncodingChangeLog& change_log);
/// Moves fix positions until the shifts between them are within the limits.
void limit_shifts(EncodingChangeLog& change_log);
void fit_biases(EncodingChangeLog& change_log);
/// The last part of that, for biases with a scale of their own.
void limit_bias_shifts(EncodingChangeLog& change_log);

/// Whether the layer has a 16-bit operand.
bool is_wide(const EncodingChangeLog& change_log, const Layer& layer);
/// Whether the target gives its result an encoding of its own choice.
bool has_fixed_output(const Target& target, const Layer& layer);
/// The widest signed type that the target has for a layer's weights, up to the widest of its
/// tensors.
ElementType widened_weight_type(const EncodingChangeLog& change_log, const Layer& layer);

}  // namespace quantscope::targets
