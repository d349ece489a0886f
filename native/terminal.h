#pragma once

#include <span>
#include <string_view>

#include "core/analysis/gate.h"
#include "core/report/terminal.h"

namespace quantscope {

/// That of standard output.
TerminalStyle terminal_style();
/// To standard output. Throws InputError if it does not arrive.
void print(std::string_view text);
/// A line on standard error, which may quote the user's files.
void tell(std::string_view line);
inline constexpr std::string_view kNoViewer =
    "This build has no page, so the HTML report lacks the interactive viewer.";

/// Tells of each gate that fails. `name` is that of one result among several.
bool passes(std::span<const Gate> gates, const Analysis& analysis, std::string_view name = {});

}  // namespace quantscope
