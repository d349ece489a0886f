#pragma once

#include <span>
#include <string>

#include "native/platform/caller.h"

namespace quantscope::native {

/// Parses a command line, without the program's name, and runs it. Returns whether all gates
/// passed. Throws InputError for bad usage, and whatever the command throws.
bool run_command_line(std::span<const std::string> words, Caller& caller);

}  // namespace quantscope::native
