#include "core/io/text.h"

#include <algorithm>
#include <bit>
#include <optional>

#include "core/base/error.h"
#include "core/io/byte_order.h"
#include "core/io/limits.h"

namespace quantscope {
namespace {

constexpr std::string_view kUtf8ByteOrderMark = "\xEF\xBB\xBF";

void append_utf8(std::string& text, uint32_t code) {
  if (code < 0x80) {
    text += static_cast<char>(code);
    return;
  }
  const int trailing = code < 0x800 ? 1 : (code < 0x10000 ? 2 : 3);
  text += static_cast<char>(0xFF80U >> trailing | code >> (6 * trailing));
  for (int i = trailing - 1; i >= 0; --i) {
    text += static_cast<char>(0x80 | (code >> (6 * i) & 0x3F));
  }
}

bool is_utf8(std::string_view bytes) {
  int owed = 0;
  for (const char byte : bytes) {
    const int ones = std::countl_one(static_cast<uint8_t>(byte));
    if ((ones == 1) != (owed > 0) || ones > 4) return false;
    owed = ones == 1 ? owed - 1 : std::max(ones - 1, 0);
  }
  return owed == 0;
}

/// Without a byte order mark, the zero halves of ASCII characters give UTF-16 away.
std::optional<std::endian> utf16_order(std::string_view bytes) {
  if (bytes.starts_with("\xFF\xFE")) return std::endian::little;
  if (bytes.starts_with("\xFE\xFF")) return std::endian::big;
  if (static_cast<size_t>(std::ranges::count(bytes, '\0')) <= bytes.size() / 4) return std::nullopt;
  return bytes.rfind('\0') % 2 == 1 ? std::endian::little : std::endian::big;
}

std::string from_utf16(std::string_view bytes, std::endian order) {
  std::string text;
  for (size_t at = 0; at + 1 < bytes.size(); at += 2) {
    uint32_t code = load_unsigned(bytes, at, 2, order);
    if (const bool starts_pair = (code & 0xFC00) == 0xD800; starts_pair) {
      at += 2;
      code = 0x10000 + ((code & 0x3FF) << 10 | (load_unsigned(bytes, at, 2, order) & 0x3FF));
    }
    append_utf8(text, code);
  }
  return text;
}

std::string from_windows_1252(std::string_view bytes) {
  // The other bytes are their own code points.
  constexpr std::u16string_view kFrom0x80 = u"€?‚ƒ„…†‡ˆ‰Š‹Œ?Ž??‘’“”•–—˜™š›œ?žŸ";
  std::string text;
  for (const char byte : bytes) {
    const uint32_t code = static_cast<uint8_t>(byte);
    append_utf8(text, code >= 0x80 && code < 0xA0 ? kFrom0x80[code - 0x80] : code);
  }
  return text;
}

std::string to_utf8(std::string_view bytes) {
  if (const std::optional<std::endian> order = utf16_order(bytes)) return from_utf16(bytes, *order);
  return is_utf8(bytes) ? std::string(bytes) : from_windows_1252(bytes);
}

}  // namespace

bool is_utf16(std::string_view start) { return utf16_order(start).has_value(); }

std::string read_text(const File& file, std::string_view name) {
  limit_bytes(file.size(), kMostTextBytes, name);
  const std::string decoded = to_utf8(read_all(file));
  std::string text;
  for (std::string_view rest = decoded; !rest.empty();) {
    if (rest.starts_with(kUtf8ByteOrderMark)) {  // also where files were joined
      rest.remove_prefix(kUtf8ByteOrderMark.size());
      continue;
    }
    if (static_cast<uint8_t>(rest.front()) < '\t') {
      throw InputError(name, "not a text file", "Save it as plain text or CSV");
    }
    text += rest.front() == '\r' ? '\n' : rest.front();
    rest.remove_prefix(rest.starts_with("\r\n") ? 2 : 1);
  }
  return text;
}

std::string read_config(const File& file, std::string_view name) {
  limit_bytes(file.size(), kMostConfigBytes, name);
  return read_text(file, name);
}

}  // namespace quantscope
