#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "core/analysis/analysis.h"

namespace quantscope {

/// A `--fail-if` condition such as "sqnr_db<20".
class Gate {
 public:
  /// Throws InputError if `expression` is not NAME OP NUMBER.
  explicit Gate(std::string_view expression);

  /// A sentence on why the analysis fails the gate, or nothing if it passes.
  std::optional<std::string> failure(const Analysis& analysis) const;
};

}  // namespace quantscope
