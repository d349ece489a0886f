#pragma once

#include "core/quantize/layout.h"

namespace quantscope::quantize {

struct WithGateFactors {
  Model model;
  ByName<std::string> copies;  ///< each new tensor, with the one whose values it has
};

/// Puts factors of 1 before the gates whose uneven channels cause most of the noise, so that
/// `equalize` reaches through them. The model computes the same.
WithGateFactors add_gate_factors(Model model, const QuantLayout& layout,
                                 const calibrate::Statistics& statistics);

}  // namespace quantscope::quantize
