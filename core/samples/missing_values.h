#pragma once

#include "core/samples/samples.h"

namespace quantscope {

bool holds_nan(const Sample& sample);

}  // namespace quantscope
