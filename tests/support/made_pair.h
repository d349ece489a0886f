#pragma once

#include "core/quantize/editable_pair.h"

namespace quantscope {

inline quantize::EditablePair editable_pair_of(const Model& reference, const Model& quantized,
                                               const Sample& sample, const Host& host) {
  return quantize::make_editable(*align::pair_models(reference, quantized, sample, host), reference,
                                 quantized, sample, host);
}

}  // namespace quantscope
