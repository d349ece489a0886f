#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

namespace quantscope::inline io {

/// The unsigned integer in the `size` bytes at `offset`. Bytes past the end count as 0, so a
/// header that was cut short gives wrong numbers for the caller to refuse, and never a crash.
inline uint64_t load_unsigned(std::string_view bytes, uint64_t offset, size_t size,
                              std::endian order = std::endian::little) {
  uint64_t value = 0;
  for (size_t i = 0; i < size && offset + i < bytes.size(); ++i) {
    const size_t place = order == std::endian::little ? i : size - 1 - i;
    value |= uint64_t{static_cast<uint8_t>(bytes[offset + i])} << (8 * place);
  }
  return value;
}

inline void append_little_endian(std::string& bytes, uint64_t value, size_t size) {
  for (size_t i = 0; i < size; ++i) bytes += static_cast<char>(value >> (8 * i));
}

}  // namespace quantscope::inline io
