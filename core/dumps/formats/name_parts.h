#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

// For taking a vendor's file name apart. Each removes what it finds, and else changes nothing.

namespace quantscope::dumps {

bool cut_prefix(std::string_view& text, std::string_view prefix);
bool cut_suffix(std::string_view& text, std::string_view suffix);
/// The number at the end, if `mark` comes right before it: 2 for "conv_out2" and "_out".
std::optional<uint64_t> cut_number(std::string_view& text, std::string_view mark);

}  // namespace quantscope::dumps
