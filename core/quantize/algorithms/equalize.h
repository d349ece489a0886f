#pragma once

#include "core/quantize/layout.h"

namespace quantscope::quantize {

/// Rescales channels between layers, so that those which share a scale make better use of it.
/// The result has no gains if no channel is free to change. With `only`, it changes the channels of
/// those tensors and no others than are linked to them.
Rescaled equalize(const Model& model, const QuantLayout& layout,
                  const calibrate::Statistics& statistics, const NameSet* only = nullptr);

}  // namespace quantscope::quantize
