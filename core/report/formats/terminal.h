#pragma once

#include <span>
#include <string>

#include "core/report/outline.h"

namespace quantscope::report {

struct TerminalStyle {
  size_t columns = 100;
  bool colour = false;
};

/// The verdict in words, the outputs, the worst layers with bars, and the warnings.
std::string terminal_report(const Analysis& analysis, const TerminalStyle& style);
std::string terminal_report(std::span<const outline::Section> sections, const TerminalStyle& style);

}  // namespace quantscope::report
