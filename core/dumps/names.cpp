#include "core/dumps/names.h"

namespace quantscope::dumps {

std::string unmangled(std::string_view name) {
  std::string result;
  bool after_gap = false;
  for (const char c : name) {
    const bool kept = (c >= '0' && c <= '9') || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
    if (kept && after_gap && !result.empty()) result += '_';
    if (kept) result += c;
    after_gap = !kept;
  }
  return result;
}

}  // namespace quantscope::dumps
