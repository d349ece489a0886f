// What a file may ask of the machine. All are far above real use, and docs/limits.md states them.

#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

namespace quantscope::inline io {

inline constexpr size_t kMostFiles = 1'000'000;  ///< in a dump or an archive
inline constexpr uint64_t kMostTextBytes = uint64_t{2} << 30;
inline constexpr size_t kMostConfigBytes = 8 << 20;
inline constexpr size_t kMostConfigValues = 200'000;
inline constexpr size_t kDeepestJson = 100;

// These throw InputError, in which `name` stands for the file.

/// Refuses an archive that is small, and would fill the memory or take long once unpacked.
void refuse_bomb(uint64_t packed_bytes, uint64_t unpacked_bytes, std::string_view name);
void limit_files(size_t files, std::string_view name);
void limit_bytes(uint64_t bytes, uint64_t most, std::string_view name);

/// Returns the text, for a parser. Whatever copies or prints a value recurses as deep as it nests,
/// and each value takes far more memory than its text.
std::string_view limited_json(std::string_view text, std::string_view name,
                              size_t most_values = SIZE_MAX);

}  // namespace quantscope::inline io
