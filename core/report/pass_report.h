#pragma once

#include <vector>

#include "core/report/outline.h"

namespace quantscope::report {

/// What `transform` did, pass by pass and at full length, and what became of the outputs.
std::vector<outline::Section> pass_report(const Analysis& analysis);

}  // namespace quantscope::report
