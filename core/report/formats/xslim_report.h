#pragma once

#include <string>

#include "core/analysis/analysis.h"

namespace quantscope::report {

/// The Markdown table of XSlim's Graphwise Analysis: the accumulated error of each layer and of its
/// weights, the worst layer first.
std::string xslim_report(const Analysis& analysis);

}  // namespace quantscope::report
