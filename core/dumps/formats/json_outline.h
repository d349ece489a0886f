#pragma once

#include <span>
#include <string>
#include <string_view>

#include "core/base/files.h"

namespace quantscope::dumps {

struct JsonOutline {
  std::string text;
  /// The text then ends after the last whole string that was left out, with its brackets closed.
  bool cut_short = false;
};

/// A JSON file of any size without its bulk, which a parser would have to hold. A string under one
/// of the `bulky_keys` becomes [offset, size, whether it has escapes] of what is between its
/// quotes.
JsonOutline outline_json(const File& file, std::span<const std::string_view> bulky_keys);

}  // namespace quantscope::dumps
