#include "core/base/error.h"

#include <string>

namespace quantscope::inline base {
namespace {

std::string sentence(std::string_view text) {
  const bool closed = text.ends_with('.') || text.ends_with('?');
  return std::string(text) + (closed ? "" : ".");
}

}  // namespace

InputError::InputError(std::string_view subject, std::string_view cause, std::string_view next_step)
    : std::runtime_error(std::string(subject) + ": " + sentence(cause) + " " + sentence(next_step)),
      cause_(cause) {}

}  // namespace quantscope::inline base
