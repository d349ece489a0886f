#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "core/metrics/task_choice.h"
#include "native/caller.h"

namespace quantscope {

/// The program's exit status.
enum class Ending : uint8_t { done, gate_failed, bad_input, our_fault, interrupted = 130 };

struct Conclusion {
  Ending ending = Ending::done;
  std::string error;  ///< if there is no result
};

/// Parses a command line, without the program's name, and runs it. `metric` may be empty.
Conclusion run_command_line(std::span<const std::string> words, const metrics::Metric& metric,
                            Caller& caller);

}  // namespace quantscope
