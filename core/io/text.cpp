#include "core/io/text.h"

#include <rapidjson/encodedstream.h>
#include <rapidjson/memorystream.h>
#include <wuffs-unsupported-snapshot.c>  // its own header, too

#include <algorithm>
#include <format>

#include "core/base/error.h"
#include "core/io/limits.h"

// RapidJSON's input stream recognizes the Unicode encodings, and its transcoder validates them.

namespace quantscope::inline io {
namespace {

using UnicodeStream = rapidjson::AutoUTFInputStream<unsigned, rapidjson::MemoryStream>;

enum class Stop : uint8_t { end, binary, undecodable };

struct Decoded {
  std::string text;  ///< up to where it stopped
  Stop stop = Stop::end;
};

/// An output stream as RapidJSON takes it.
struct Appender {
  using Ch = char;
  void Put(char byte) { text += byte; }  // NOLINT(readability-identifier-naming)
  std::string& text;
};

Decoded decode(std::string_view bytes) {
  constexpr unsigned kByteOrderMark = 0xFEFF;
  rapidjson::MemoryStream memory(bytes.data(), bytes.size());
  UnicodeStream stream(memory);
  Decoded decoded;
  decoded.text.reserve(bytes.size());
  Appender output{decoded.text};
  unsigned previous = 0;
  for (unsigned code = 0; stream.Peek() != 0 || stream.Tell() < bytes.size(); previous = code) {
    if (!rapidjson::AutoUTF<unsigned>::Decode(stream, &code)) decoded.stop = Stop::undecodable;
    if (decoded.stop == Stop::end && code < '\t') decoded.stop = Stop::binary;
    if (decoded.stop != Stop::end) break;
    // Marks also stand where files were joined.
    if (code == kByteOrderMark || (code == '\n' && previous == '\r')) continue;
    rapidjson::UTF8<>::Encode(output, code == '\r' ? '\n' : code);
  }
  return decoded;
}

const uint8_t* bytes_of(std::string_view text) {
  return reinterpret_cast<const uint8_t*>(text.data());
}

}  // namespace

bool is_utf8(std::string_view text) {
  return wuffs_base__utf_8__longest_valid_prefix(bytes_of(text), text.size()) == text.size();
}

Character first_character(std::string_view text) {
  const wuffs_base__utf_8__next__output next = wuffs_base__utf_8__next(bytes_of(text), text.size());
  return {text.substr(0, next.byte_length),
          next.is_valid() ? std::optional<char32_t>(next.code_point) : std::nullopt};
}

std::string to_base64(std::string_view bytes) {
  std::string text((bytes.size() + 2) / 3 * 4, '=');
  // Wuffs has no slice of constant bytes. It only reads the source.
  wuffs_base__base_64__encode({reinterpret_cast<uint8_t*>(text.data()), text.size()},
                              {const_cast<uint8_t*>(bytes_of(bytes)), bytes.size()},
                              /*src_closed=*/true, WUFFS_BASE__BASE_64__ENCODE_EMIT_PADDING);
  return text;
}

std::string from_base64(std::string_view text) {
  std::string bytes(text.size(), '\0');
  bytes.resize(wuffs_base__base_64__decode({reinterpret_cast<uint8_t*>(bytes.data()), bytes.size()},
                                           {const_cast<uint8_t*>(bytes_of(text)), text.size()},
                                           /*src_closed=*/true,
                                           WUFFS_BASE__BASE_64__DECODE_ALLOW_PADDING)
                   .num_dst);
  return bytes;
}

bool has_wide_characters(std::string_view start) {
  rapidjson::MemoryStream memory(start.data(), start.size());
  return UnicodeStream(memory).GetType() != rapidjson::kUTF8;
}

std::string read_text(const File& file, std::string_view name) {
  limit_bytes(file.size(), kMostTextBytes, name);
  const std::string bytes = read_all(file);
  Decoded decoded = decode(bytes);
  if (decoded.stop == Stop::end) return std::move(decoded.text);
  if (decoded.stop == Stop::binary || bytes.find('\0') != std::string::npos) {
    throw InputError(name, "not a text file, or its encoding is unknown",
                     "Save it as plain text or CSV, in UTF-8");
  }
  throw InputError(
      name,
      std::format("its encoding is not UTF-8 (see line {}), but perhaps GBK or Windows-1252",
                  std::ranges::count(decoded.text, '\n') + 1),
      "Save it as UTF-8: choose \"CSV UTF-8\" in Excel, or run `iconv -f ENCODING -t UTF-8`");
}

std::string read_text_start(const File& file, size_t bytes) {
  Decoded decoded = decode(read_some(file, 0, bytes));
  return decoded.stop == Stop::binary ? "" : std::move(decoded.text);
}

std::string read_config(const File& file, std::string_view name) {
  limit_bytes(file.size(), kMostConfigBytes, name);
  return read_text(file, name);
}

}  // namespace quantscope::inline io
