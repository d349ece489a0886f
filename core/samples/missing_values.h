#pragma once

#include "core/samples/samples.h"

namespace quantscope::inline samples {

bool holds_nan(const Sample& sample);

}  // namespace quantscope::inline samples
