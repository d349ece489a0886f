#pragma once

#include <string>

#include "core/analysis/analysis.h"

namespace quantscope::inline analysis {

/// The member "format" of every object that `--json` prints.
inline constexpr int kJsonFormat = 1;

enum class JsonDetail : uint8_t {
  summary,
  full,  ///< with histograms and every per-channel figure
};

/// The object that `--json` prints and `window.quantscope.analysis()` returns.
std::string to_json(const Analysis& analysis, JsonDetail detail = JsonDetail::summary);

}  // namespace quantscope::inline analysis
