#pragma once

#include <string>
#include <string_view>

#include "core/analysis/analysis.h"

namespace quantscope::report {

/// Text as one field, which stays text in a spreadsheet.
std::string csv_text(std::string_view raw);

/// One row for each layer, in graph order, with every figure that is a single value.
std::string layers_csv(const Analysis& analysis);

/// One row for each tensor that the target changes.
std::string audit_csv(const Analysis& analysis);
/// A row for each model that `tune` tried.
std::string curve_csv(const Analysis& analysis);

/// Which file of a dump holds which tensor, as `--map` reads it.
std::string map_csv(const Analysis& analysis);

}  // namespace quantscope::report
