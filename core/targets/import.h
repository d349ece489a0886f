#pragma once

#include <vector>

#include "core/analysis/analysis.h"
#include "core/encodings/encodings.h"
#include "core/targets/target.h"

namespace quantscope::targets {

/// Copies the weights and biases that a product with encoded weights shares with other nodes.
void give_products_own_constants(EncodedModel& model);

/// The same function, in the form that the rules work on: with the clamps that quantizers dropped,
/// an encoding for what is only moved between quantized layers, and each product's constants its
/// own.
EncodedModel prepare_for_import(EncodedModel model);

struct Imported {
  EncodedModel model;  ///< as the chip holds it
  std::vector<AuditEntry> changes;
};

/// What the target's importer makes of a prepared model.
Imported import_model(EncodedModel model, const Target& target);

/// For a model whose constants are not rounded yet: gives it the encodings that the target would
/// come to, and leaves the rounding to the caller. Its nodes stay where they are, unless an input
/// or output of codes needs converting.
void conform(EncodedModel& model, const Target& target);

/// Throws InputError if the model has something that the target's importer cannot be given.
EncodedModel decode_for(const Target& target, Model model);
/// Decodes and prepares it.
EncodedModel prepare_for_import(const Target& target, Model model);

}  // namespace quantscope::targets
