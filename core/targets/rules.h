// What an importer does to a model, in this order. Each rule has a file of its own.

#pragma once

#include "core/targets/ledger.h"

namespace quantscope {

/// Takes out the quantizers between layers and their clamps.
void fuse_clamps(Ledger& ledger);
/// Puts what the chip has in place of a Sigmoid, and of a LeakyRelu's slope.
void replace_operators(Ledger& ledger);
/// Gives every tensor but the biases a type, a zero point and scales that the chip has.
void fit_grids(Ledger& ledger);
/// Derivation::from_ranges
void derive_from_ranges(Ledger& ledger);
/// Derivation::shift_chain
void derive_shift_chain(Ledger& ledger);
/// Makes the two sides of a tied layer agree. Returns whether they did not.
bool tie_layer(Ledger& ledger, const ChipLayer& layer);
void tie_scales(Ledger& ledger);
/// Moves fix positions until the shifts between them are within the limits.
void limit_shifts(Ledger& ledger);
void fit_biases(Ledger& ledger);
/// The last part of that, for biases with a scale of their own.
void limit_bias_shifts(Ledger& ledger);

/// Whether the layer has a 16-bit operand.
bool is_wide(const Ledger& ledger, const ChipLayer& layer);
/// Whether the target gives its result an encoding of its own choice.
bool has_fixed_output(const Target& target, const ChipLayer& layer);
/// The widest signed type that the target has for a layer's weights, up to the widest of its
/// tensors.
ElementType widened_weight_type(const Ledger& ledger, const ChipLayer& layer);

}  // namespace quantscope
