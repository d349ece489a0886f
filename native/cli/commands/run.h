// How the program and Python start a command, and hear how it ended.

#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "core/metrics/task_choice.h"
#include "core/options/option.h"
#include "native/platform/caller.h"

namespace quantscope::native {

/// Returns whether all gates passed. `metric` may be empty.
bool run_by_name(std::string_view command, const options::Values& values,
                 const metrics::MetricFunction& metric, Caller& caller);

/// The program's exit status.
enum class Ending : uint8_t { done, gate_failed, bad_input, our_fault, interrupted = 130 };

struct Conclusion {
  Ending ending = Ending::done;
  std::string error;  ///< if there is no result
};

/// Calls `work`, which returns whether all gates passed, and turns an exception into a message.
Conclusion conclusion_of(const std::function<bool()>& work);

}  // namespace quantscope::native
