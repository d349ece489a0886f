#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <string_view>

#include "core/io/views.h"

namespace quantscope::inline io::zip_format {

inline constexpr std::string_view kLocalHeader = "PK\3\4";
inline constexpr std::string_view kEnd = "PK\5\6";
inline constexpr uint64_t kStored = 0;
inline constexpr uint64_t kDeflated = 8;

struct Entry {
  uint64_t flags;
  uint64_t method;
  uint64_t crc;
  uint64_t stored_size;
  uint64_t size;
  uint64_t header_offset;
};

/// By path, without folders.
using Entries = std::map<std::string, Entry>;

/// Finds what lies where in an archive. Throws InputError.
struct Layout {
  std::shared_ptr<const File> archive;
  std::string name;  ///< what errors call it

  Entries read_directory() const;
  /// For an archive that has lost its directory: those that follow each other from its start.
  Entries read_local_headers() const;
  /// Refuses too many entries, and too many bytes in them.
  void check_limits(const Entries& entries) const;
  /// Stored or deflated, as the entry's method says.
  std::shared_ptr<const File> stored_bytes(const Entry& entry, const std::string& path) const;
};

}  // namespace quantscope::inline io::zip_format
