#pragma once

#include "core/base/host.h"
#include "core/encodings/encodings.h"
#include "core/quantize/settings.h"

namespace quantscope::quantize {

/// Encodes the weights of convolutions and matrix products, and the embedding tables, of a
/// simplified float32 model with static types. The constants keep their exact values.
EncodedModel encode_weights_only(Model model, const QuantizeSettings& settings,
                                 const Workers& workers);

}  // namespace quantscope::quantize
