#include "core/io/zip_layout.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "core/io/archive.h"
#include "core/io/byte_order.h"
#include "core/io/deflate.h"
#include "core/io/inflater.h"
#include "core/io/limits.h"

namespace quantscope::inline io::zip_format {
namespace {

/// Replaces the entry's fields of all ones with their values from its zip64 extra field.
void widen(Entry& entry, std::string_view extra) {
  for (size_t at = 0; at + 4 <= extra.size(); at += 4 + load_unsigned(extra, at + 2, 2)) {
    if (load_unsigned(extra, at, 2) != kZip64ExtraId) continue;
    size_t next = at + 4;
    for (uint64_t* field : {&entry.size, &entry.stored_size, &entry.header_offset}) {
      if (*field == kAllOnes32) *field = load_unsigned(extra, std::exchange(next, next + 8), 8);
    }
  }
}

void add(Entries& entries, std::string_view name, const Entry& entry) {
  std::string path(name);
  std::ranges::replace(path, '\\', '/');  // as some Windows tools write them
  if (!path.ends_with('/')) entries[path] = entry;
}

std::shared_ptr<const File> slice(const Layout& zip, ByteRange range, const std::string& what) {
  if (!range.lies_within(*zip.archive)) {
    throw damaged_archive(zip.name, what + " runs past the end of the file");
  }
  return file_slice(zip.archive, range);
}

ByteRange find_directory(const File& archive, const std::string& name) {
  // The end record comes last, but for a comment of unknown length.
  constexpr size_t kLongestTail = kZip64LocatorSize + kEndSize + kAllOnes16;
  const uint64_t start = archive.size() - std::min<uint64_t>(archive.size(), kLongestTail);
  const std::string tail = read_some(archive, start, kLongestTail);
  const size_t end =
      tail.size() < kEndSize ? std::string::npos : tail.rfind(kEnd, tail.size() - kEndSize);
  if (end == std::string::npos) {
    if (read_some(archive, 0, 4) == kLocalHeader) throw damaged_archive(name, "it is cut short");
    throw InputError(name, "not a zip archive", "Check that it is the right file");
  }
  if (end < kZip64LocatorSize || tail.substr(end - kZip64LocatorSize, 4) != kZip64Locator) {
    return {.offset = load_unsigned(tail, end + 16, 4), .size = load_unsigned(tail, end + 12, 4)};
  }
  const uint64_t offset = load_unsigned(tail, end - kZip64LocatorSize + 8, 8);
  const std::string record = read_some(archive, offset, kZip64EndSize);
  if (!record.starts_with(kZip64End)) throw damaged_archive(name, "its zip64 record is missing");
  return {.offset = load_unsigned(record, 48, 8), .size = load_unsigned(record, 40, 8)};
}

/// Completes an entry whose deflated data starts at `offset`, and returns where the next starts.
std::optional<uint64_t> read_descriptor(const Layout& zip, uint64_t offset, Entry& entry) {
  const auto rest = file_slice(zip.archive, {offset, zip.archive->size() - offset});
  const Inflater::End end = Inflater(rest, Inflater::Format::deflate, zip.name).find_end();
  // Its signature is optional, and its two sizes have 4 or 8 bytes each.
  const std::string after = read_some(*rest, end.consumed, 28);
  const size_t crc_at = after.starts_with(kDescriptor) ? 4 : 0;
  if (end.cut_short || after.size() < crc_at + 12) return std::nullopt;
  entry.crc = load_unsigned(after, crc_at, 4);
  entry.stored_size = end.consumed;
  entry.size = end.produced;
  const bool narrow = after.compare(crc_at + 12, 4, kLocalHeader) == 0;
  return offset + end.consumed + crc_at + (narrow ? 12 : 20);
}

}  // namespace

Entries Layout::read_directory() const {
  const std::string directory =
      read_all(*slice(*this, find_directory(*archive, name), "its directory"));
  Entries entries;
  for (std::string_view rest = directory; !rest.empty();) {
    const size_t name_size = load_unsigned(rest, 28, 2);
    const size_t extra_size = load_unsigned(rest, 30, 2);
    const size_t comment_size = load_unsigned(rest, 32, 2);
    const size_t total = kDirectoryHeaderSize + name_size + extra_size + comment_size;
    if (!rest.starts_with(kDirectoryHeader) || total > rest.size()) {
      throw damaged_archive(name, "its directory is unreadable");
    }
    Entry entry{.flags = load_unsigned(rest, 8, 2),
                .method = load_unsigned(rest, 10, 2),
                .crc = load_unsigned(rest, 16, 4),
                .stored_size = load_unsigned(rest, 20, 4),
                .size = load_unsigned(rest, 24, 4),
                .header_offset = load_unsigned(rest, 42, 4)};
    widen(entry, rest.substr(kDirectoryHeaderSize + name_size, extra_size));
    add(entries, rest.substr(kDirectoryHeaderSize, name_size), entry);
    rest.remove_prefix(total);
  }
  return entries;
}

Entries Layout::read_local_headers() const {
  Entries entries;
  for (std::optional<uint64_t> at = 0; at;) {
    const std::string header = read_some(*archive, *at, kLocalHeaderSize);
    const size_t name_size = load_unsigned(header, 26, 2);
    const size_t tail_size = name_size + load_unsigned(header, 28, 2);
    const std::string tail = read_some(*archive, *at + kLocalHeaderSize, tail_size);
    if (!header.starts_with(kLocalHeader) || tail.empty() || tail.size() < tail_size) break;
    Entry entry{.flags = load_unsigned(header, 6, 2),
                .method = load_unsigned(header, 8, 2),
                .crc = load_unsigned(header, 14, 4),
                .stored_size = load_unsigned(header, 18, 4),
                .size = load_unsigned(header, 22, 4),
                .header_offset = *at};
    widen(entry, tail.substr(name_size));
    const ByteRange data{*at + kLocalHeaderSize + tail_size, entry.stored_size};
    if ((entry.flags & kDescriptorFlag) == 0) {
      at = data.lies_within(*archive) ? std::optional(data.offset + data.size) : std::nullopt;
    } else {
      at = entry.method == kDeflated ? read_descriptor(*this, data.offset, entry) : std::nullopt;
    }
    if (!at) entry.stored_size = archive->size();  // so that it is refused when it is opened
    add(entries, tail.substr(0, name_size), entry);
  }
  return entries;
}

void Layout::check_limits(const Entries& entries) const {
  limit_files(entries.size(), name);
  uint64_t unpacked = 0;
  for (const auto& [path, entry] : entries) {
    // An impossible size costs that entry alone, once it is opened.
    if (entry.size / kBestDeflateRatio <= std::min(entry.stored_size, archive->size()))
      unpacked += entry.size;
  }
  refuse_bomb(archive->size(), unpacked, name);
}

std::shared_ptr<const File> Layout::stored_bytes(const Entry& entry,
                                                 const std::string& path) const {
  if ((entry.flags & kEncryptedFlag) != 0) {
    throw InputError(name, path + " is encrypted", "Create the archive without a password");
  }
  if (entry.method != kStored && entry.method != kDeflated) {
    throw InputError(name, path + " uses compression method " + std::to_string(entry.method),
                     "Create the archive with Deflate or without compression");
  }
  const std::string header = read_some(*archive, entry.header_offset, kLocalHeaderSize);
  if (!header.starts_with(kLocalHeader)) {
    throw damaged_archive(name, path + " is not where it is listed");
  }
  const uint64_t offset = entry.header_offset + kLocalHeaderSize + load_unsigned(header, 26, 2) +
                          load_unsigned(header, 28, 2);
  const bool possible = entry.method == kStored
                            ? entry.size == entry.stored_size
                            : entry.size / kBestDeflateRatio <= entry.stored_size;
  std::shared_ptr<const File> stored = slice(*this, {offset, entry.stored_size}, path);
  if (!possible) throw damaged_archive(name, path + " is not of the size it declares");
  return stored;
}

}  // namespace quantscope::inline io::zip_format
