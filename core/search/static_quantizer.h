#pragma once

#include "core/quantize/quantizer.h"
#include "core/search/judge.h"

namespace quantscope::search {

EncodedModel quantize_statically(Model model, const calibrate::Calibration& calibration,
                                 const quantize::QuantizeContext& context, const Judge* judge);

}  // namespace quantscope::search
