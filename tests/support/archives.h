#pragma once

#include <cstdio>
#include <string>
#include <string_view>

#include "core/io/archives/deflate.h"
#include "core/io/byte_order.h"

// Archives, laid out field by field as POSIX, RFC 1952 and PKWARE's APPNOTE say.

namespace quantscope {

inline const std::string kTarEnd(1024, '\0');

inline std::string octal(uint64_t value) {
  char digits[24];
  std::snprintf(digits, sizeof(digits), "%llo", static_cast<unsigned long long>(value));
  return digits;
}

struct TarFields {
  char kind = '0';
  std::string link;
  std::string prefix;
  std::string size;  ///< the data's, if empty
};

inline std::string tar_member(std::string_view name, const std::string& data,
                              const TarFields& fields = {}) {
  std::string block(512, '\0');
  const auto put = [&](size_t at, std::string_view text) { block.replace(at, text.size(), text); };
  put(0, name);
  put(124, fields.size.empty() ? octal(data.size()) : fields.size);
  put(148, "        ");
  block[156] = fields.kind;
  put(157, fields.link);
  put(257, "ustar");
  put(345, fields.prefix);
  uint64_t sum = 0;
  for (const char byte : block) sum += static_cast<uint8_t>(byte);
  put(148, octal(sum) + '\0');
  return block + data + std::string((512 - data.size() % 512) % 512, '\0');
}

inline std::string gzip(std::string_view data) {
  std::string bytes = "\x1F\x8B\x08\x08" + std::string(6, '\0') + "name.tar" + '\0' + deflate(data);
  append_little_endian(bytes, crc32(data), 4);
  append_little_endian(bytes, data.size(), 4);
  return bytes;
}

/// A deflated member as a program writes it to a pipe: its sizes follow its data.
inline std::string streamed_zip_member(const std::string& name, std::string_view data) {
  const std::string packed = deflate(data);
  std::string bytes = "PK\3\4";
  for (const uint64_t field : {/*version*/ 20, /*flags*/ 8, /*method*/ 8}) {
    append_little_endian(bytes, field, 2);
  }
  bytes.append(16, '\0');
  append_little_endian(bytes, name.size(), 4);
  bytes += name + packed + "PK\7\10";
  append_little_endian(bytes, crc32(data), 4);
  append_little_endian(bytes, packed.size(), 4);
  append_little_endian(bytes, data.size(), 4);
  return bytes;
}

}  // namespace quantscope
