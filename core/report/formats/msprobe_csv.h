#pragma once

#include <string>

#include "core/analysis/analysis.h"

namespace quantscope::report {

/// The result table of Huawei's msprobe, from each layer's `first_sample`: its columns, its ten
/// metrics and its thresholds. What stayed unpaired follows the layers.
std::string msprobe_csv(const Analysis& analysis);

}  // namespace quantscope::report
