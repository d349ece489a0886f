#pragma once

#include "native/arguments.h"

namespace quantscope {

/// Runs the comparison, then prints and writes its results. Returns whether all gates passed.
bool compare_command(const CompareArguments& arguments);

}  // namespace quantscope
