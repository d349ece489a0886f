#include "core/io/limits.h"

#include <algorithm>
#include <format>

#include "core/base/error.h"

namespace quantscope::inline io {
namespace {

constexpr std::string_view kCheckIt = "Check that it is the right file";

/// The position of the last character of the string or comment that starts at `at`.
size_t end_of_string_or_comment(std::string_view text, size_t at) {
  if (text[at] == '"') {
    while (++at < text.size() && text[at] != '"') at += text[at] == '\\' ? 1 : 0;
    return at;
  }
  const std::string_view start = text.substr(at, 2);
  if (start == "//") return std::min(text.find_first_of("\r\n", at), text.size());
  return start == "/*" ? std::min(text.find("*/", at + 2), text.size()) + 1 : at;
}

}  // namespace

void refuse_bomb(uint64_t packed_bytes, uint64_t unpacked_bytes, std::string_view name) {
  constexpr uint64_t kHarmlessBytes = 256 << 20;
  // DEFLATE reaches 1,032, on one byte repeated.
  constexpr uint64_t kLargestRatio = 500;
  if (unpacked_bytes <= kHarmlessBytes || unpacked_bytes / kLargestRatio <= packed_bytes) return;
  throw InputError(name,
                   std::format("it would unpack to {} MiB, over {} times its size",
                               unpacked_bytes >> 20, kLargestRatio),
                   "If you trust it, unpack it or save it without compression");
}

void limit_files(size_t files, std::string_view name) {
  if (files <= kMostFiles) return;
  throw InputError(name, "it holds more than a million files", "Name the dump's own folder");
}

void limit_bytes(uint64_t bytes, uint64_t most, std::string_view name) {
  if (bytes <= most) return;
  throw InputError(name, std::format("it is over the limit of {} MiB for its kind", most >> 20),
                   kCheckIt);
}

std::string_view limited_json(std::string_view text, std::string_view name, size_t most_values) {
  size_t depth = 0;
  size_t values = 0;
  for (size_t at = 0; at < text.size(); ++at) {
    switch (text[at]) {
      case '"':
      case '/': at = end_of_string_or_comment(text, at); break;
      case '[':
      case '{': ++depth; [[fallthrough]];
      case ',': ++values; break;
      case ']':
      case '}': depth -= depth > 0 ? 1 : 0; break;
      default: break;
    }
    if (depth > kDeepestJson) {
      throw InputError(name, std::format("it nests over {} levels deep", kDeepestJson), kCheckIt);
    }
  }
  if (values > most_values) {
    throw InputError(name, std::format("it has over {} values", most_values), kCheckIt);
  }
  return text;
}

}  // namespace quantscope::inline io
