#pragma once

#include <optional>
#include <span>
#include <string>

#include "core/analysis/json.h"
#include "core/report/outline.h"

// Several analyses side by side, such as one for each input shape.

namespace quantscope::report {

struct NamedResult {
  std::string name;
  std::optional<Analysis> analysis;
  std::string error;  ///< why there is none
};

/// A table with a row for each, and the errors.
std::vector<outline::Section> summary_sections(std::span<const NamedResult> results);
std::string summary_csv(std::span<const NamedResult> results);
/// The worst verdict, and each result in full.
std::string summary_json(std::span<const NamedResult> results, JsonDetail detail);

}  // namespace quantscope::report
