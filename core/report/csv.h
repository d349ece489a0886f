#pragma once

#include <string>

#include "core/analysis/analysis.h"

namespace quantscope {

/// One row for each layer, in graph order, with every figure that is a single value.
std::string layers_csv(const Analysis& analysis);

}  // namespace quantscope
