#pragma once

#include "core/calibrate/statistics.h"

namespace quantscope::calibrate {

/// Whether some values lie far below all others, with nothing in between, as masked scores do.
bool shows_a_mask(const TensorStatistics& seen);

}  // namespace quantscope::calibrate
