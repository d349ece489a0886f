#pragma once

#include <string_view>
#include <variant>
#include <vector>

#include "core/config/arguments.h"

namespace quantscope::config {

using Arguments = std::variant<CompareArguments, QuantizeArguments, TuneArguments, AuditArguments,
                               TransformArguments, InitArguments, DumpArguments, InspectArguments,
                               MergeArguments, ReportArguments, PageArguments>;

struct Command {
  std::string_view name;
  std::string_view summary;
  std::string_view examples;
  Arguments arguments;  ///< with no option given

  /// Bound to `arguments`, in the order of the help.
  Options options();
};

std::vector<Command> commands();

/// Throws InputError for a bad value, and for options that do not go together.
Arguments read_arguments(std::string_view command, const Values& values);

}  // namespace quantscope::config
