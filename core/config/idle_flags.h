#pragma once

#include "core/config/quantize_request.h"
#include "core/quantize/settings.h"

namespace quantscope::config {

/// Names each flag that was given, but has no effect with these settings.
void warn_of_idle_flags(const QuantizeRequest& request, const quantize::QuantizeSettings& settings,
                        Remarks& remarks);

}  // namespace quantscope::config
