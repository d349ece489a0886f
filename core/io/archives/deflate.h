#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace quantscope::inline io {

/// DEFLATE spends at least two bits on its longest match, of 258 bytes.
inline constexpr uint64_t kBestDeflateRatio = 1032;

/// A raw DEFLATE stream, without a zlib or gzip wrapper.
std::string deflate(std::string_view bytes);
/// Nothing unless `stream` is valid and holds exactly `size` bytes.
std::optional<std::string> inflate(std::string_view stream, uint64_t size);

/// Pass the result for one part as `so_far` to go on with the next.
uint32_t crc32(std::string_view bytes, uint32_t so_far = 0);

}  // namespace quantscope::inline io
