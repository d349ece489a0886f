#include "core/dumps/formats/name_parts.h"

#include "core/base/strings.h"

namespace quantscope::dumps {

bool cut_prefix(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

bool cut_suffix(std::string_view& text, std::string_view suffix) {
  if (!text.ends_with(suffix)) return false;
  text.remove_suffix(suffix.size());
  return true;
}

std::optional<uint64_t> cut_number(std::string_view& text, std::string_view mark) {
  std::string_view rest = text.substr(0, text.find_last_not_of("0123456789") + 1);
  const std::optional<int64_t> number = parse_integer(text.substr(rest.size()));
  if (!number || !cut_suffix(rest, mark)) return std::nullopt;
  text = rest;
  return *number;
}

}  // namespace quantscope::dumps
