#pragma once

#include <string>
#include <string_view>

namespace quantscope::dumps {

/// What survives every vendor's mangling of a name: its runs of letters and digits, joined by "_".
/// "/conv1/Conv_output:0" becomes "conv1_Conv_output_0".
std::string unmangled(std::string_view name);

}  // namespace quantscope::dumps
