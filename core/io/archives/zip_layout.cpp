// miniz reads the directory. It cannot read an archive that was cut short and so has none, nor give
// a member's bytes in place, so the local headers are read here.

#include "core/io/archives/zip_layout.h"

#include <miniz.h>

#include <algorithm>
#include <exception>
#include <format>
#include <optional>
#include <utility>

#include "core/io/archives/archive.h"
#include "core/io/archives/deflate.h"
#include "core/io/archives/inflater.h"
#include "core/io/byte_order.h"
#include "core/io/limits.h"

namespace quantscope::inline io::zip_format {
namespace {

constexpr std::string_view kDescriptor = "PK\7\10";
constexpr size_t kLocalHeaderSize = 30;
constexpr uint64_t kAllOnes32 = 0xFFFF'FFFF;
constexpr uint64_t kZip64ExtraId = 1;
constexpr uint64_t kEncryptedFlag = 1;
/// The checksum and the sizes follow the data, in a descriptor.
constexpr uint64_t kDescriptorFlag = 1 << 3;

/// What miniz reads from. An exception has to wait until its C code has returned.
struct Source {
  const File& file;
  std::exception_ptr failure;

  static size_t read(void* self, mz_uint64 offset, void* into, size_t size) {
    Source& source = *static_cast<Source*>(self);
    if (!ByteRange{offset, size}.lies_within(source.file)) return 0;
    try {
      source.file.read(offset, {static_cast<std::byte*>(into), size});
      return size;
    } catch (...) {
      source.failure = std::current_exception();
      return 0;
    }
  }
};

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
  std::string path(name.substr(name.starts_with(".//") ? 2 : 0));  // see `write_zip`
  std::ranges::replace(path, '\\', '/');  // as some Windows tools write them
  if (!path.ends_with('/')) entries[path] = entry;
}

std::shared_ptr<const File> slice(const Layout& zip, ByteRange range, const std::string& what) {
  if (!range.lies_within(*zip.archive)) {
    throw damaged_archive(zip.name, what + " runs past the end of the file");
  }
  return file_slice(zip.archive, range);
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
  Source source{*archive};
  mz_zip_archive zip{};
  zip.m_pRead = Source::read;
  zip.m_pIO_opaque = &source;
  const std::unique_ptr<mz_zip_archive, decltype(&mz_zip_end)> closer(&zip, mz_zip_end);
  const auto check = [&](mz_bool succeeded) {
    if (source.failure) std::rethrow_exception(source.failure);
    if (succeeded) return;
    if (zip.m_last_error != MZ_ZIP_NOT_AN_ARCHIVE &&
        zip.m_last_error != MZ_ZIP_FAILED_FINDING_CENTRAL_DIR) {
      throw damaged_archive(name, std::format("its directory is unreadable ({})",
                                              mz_zip_get_error_string(zip.m_last_error)));
    }
    if (read_some(*archive, 0, 4) == kLocalHeader) throw damaged_archive(name, "it is cut short");
    throw InputError(name, "not a zip archive", "Check that it is the right file");
  };
  check(mz_zip_reader_init(&zip, archive->size(), MZ_ZIP_FLAG_DO_NOT_SORT_CENTRAL_DIRECTORY));
  Entries entries;
  for (mz_uint index = 0; index < zip.m_total_files; ++index) {
    mz_zip_archive_file_stat file;
    check(mz_zip_reader_file_stat(&zip, index, &file));
    // The name in `file` ends after 511 bytes.
    std::string path(mz_zip_reader_get_filename(&zip, index, nullptr, 0), '\0');
    path.resize(mz_zip_reader_get_filename(&zip, index, path.data(), path.size()) - 1);
    add(entries, path,
        {file.m_bit_flag, file.m_method, file.m_crc32, file.m_comp_size, file.m_uncomp_size,
         file.m_local_header_ofs});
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
