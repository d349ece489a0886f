#pragma once

#include <optional>
#include <string_view>
#include <variant>
#include <vector>

#include "core/analysis/judging/baseline.h"
#include "core/analysis/judging/gate.h"
#include "core/config/common_arguments.h"
#include "native/platform/caller.h"

namespace quantscope::native {

/// What `--fail-if` and `--baseline` ask of a result.
class Gates {
 public:
  /// Throws InputError, so make it before the long part.
  Gates(const config::CommonArguments& common, const Files& files);

  /// Tells of each that fails. `name` is that of one result among several.
  bool pass(const Analysis& analysis, Caller& caller, std::string_view name = {}) const;

 private:
  std::vector<std::variant<Gate, StatusGate>> conditions_;
  std::optional<Baseline> baseline_;
  /// Redacting renames a dump's tensors, so a redacted result is compared with another such.
  bool compares_redacted_ = false;
};

}  // namespace quantscope::native
