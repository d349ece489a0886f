#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <vector>

#include "core/base/files.h"

namespace quantscope::inline io {

bool is_gzip(const File& file);

/// Reads a compressed stream at any offset, from any thread, in less than 50 MB. It keeps the
/// decoder's state at points along the way, and goes on from the nearest.
class Inflater {
 public:
  enum class Format : uint8_t { deflate, gzip };
  struct End {
    uint64_t consumed = 0;  ///< compressed bytes
    uint64_t produced = 0;
    bool cut_short = false;
    bool fails_checksum = false;
  };

  /// `name` is what errors call the file.
  Inflater(std::shared_ptr<const File> file, Format format, std::string name);

  /// Returns how many bytes there were: too few only where the stream ends or was cut short.
  /// Throws InputError if it is damaged.
  size_t read(uint64_t offset, std::span<std::byte> into) const;
  End find_end() const;

 private:
  struct Cursor;
  using SavedCursor = std::shared_ptr<const Cursor>;

  Cursor cursor_at(uint64_t offset) const;
  size_t advance(Cursor& cursor, std::span<std::byte> into) const;
  size_t decode(Cursor& cursor, std::span<std::byte> into) const;
  void start_stream(Cursor& cursor) const;
  void end_stream(Cursor& cursor) const;
  void consider_restart(const Cursor& cursor) const;

  std::shared_ptr<const File> file_;
  Format format_;
  std::string name_;

  mutable std::mutex mutex_;
  mutable uint64_t spacing_;
  mutable std::vector<SavedCursor> restarts_;  ///< in order, `spacing_` or more apart
  mutable std::deque<SavedCursor> recent_;     ///< where the last few reads ended
};

/// The first `size` bytes of the stream. Reading throws InputError if there are fewer.
std::shared_ptr<const File> inflated_file(std::shared_ptr<const Inflater> inflater, uint64_t size,
                                          std::string name);

}  // namespace quantscope::inline io
