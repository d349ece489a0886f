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

 private:
  std::string expression_;
  std::string figure_;
  std::string relation_;
  double limit_ = 0;
};

}  // namespace quantscope
