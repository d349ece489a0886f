#pragma once

#include <vector>

#include "core/quantize/draft.h"
#include "core/search/judge.h"

namespace quantscope::search {

/// The layers that the precision levels keep in float, as indices. A layer's impact is the noise at
/// the outputs with its entries of `encodings` alone in force. Level 1 takes the layers that cause
/// half of all impact, up to a tenth of them; level 2 those that cause 90%, up to a quarter.
std::vector<size_t> sensitive_layers(const quantize::QuantLayout& layout,
                                     const quantize::Recipe& recipe, const Encodings& encodings,
                                     const calibrate::Statistics& statistics, const Judge& judge,
                                     const Host& host);

}  // namespace quantscope::search
