#include "native/console.h"

#include <unistd.h>

#include <cstdlib>
#include <format>
#include <iostream>

#include "core/base/error.h"
#include "core/report/text.h"
#include "native/disk_files.h"
#include "native/machine.h"

namespace quantscope {

TerminalStyle terminal_style() {
  const std::optional<size_t> columns = terminal_columns(STDOUT_FILENO);
  if (!columns) return {};
  const char* no_colour = std::getenv("NO_COLOR");
  return {.columns = *columns, .colour = !no_colour || *no_colour == '\0'};
}

void print(std::string_view text) {
  if (!(std::cout << text).flush()) {
    throw InputError("standard output", last_system_error(), "Send the results elsewhere");
  }
}

void tell(std::string_view line) { std::cerr << printable(line) << '\n'; }

bool passes(std::span<const Gate> gates, const Analysis& analysis, std::string_view name) {
  bool passed = true;
  for (const Gate& gate : gates) {
    if (const std::optional<std::string> failure = gate.failure(analysis)) {
      tell(std::format("quantscope: {}{}{}", name, name.empty() ? "" : ": ", *failure));
      passed = false;
    }
  }
  return passed;
}

}  // namespace quantscope
