#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <utility>

#include "core/base/error.h"
#include "core/io/byte_order.h"
#include "core/io/deflate.h"
#include "core/io/zip.h"
#include "core/io/zip_format.h"

namespace quantscope {
namespace {

using namespace zip_format;

struct Extent {
  uint64_t offset;
  uint64_t size;

  bool lies_within(const File& file) const {
    return offset <= file.size() && size <= file.size() - offset;
  }
};

class FileSlice final : public File {
 public:
  FileSlice(std::shared_ptr<const File> whole, Extent extent)
      : whole_(std::move(whole)), extent_(extent) {}

  uint64_t size() const override { return extent_.size; }
  void read(uint64_t offset, std::span<std::byte> into) const override {
    whole_->read(extent_.offset + offset, into);
  }

 private:
  std::shared_ptr<const File> whole_;
  Extent extent_;
};

uint32_t crc32_of(const File& file) {
  constexpr size_t kChunk = 1 << 20;
  uint32_t crc = 0;
  for (uint64_t offset = 0; offset < file.size(); offset += kChunk) {
    crc = crc32(read_some(file, offset, kChunk), crc);
  }
  return crc;
}

struct Entry {
  uint64_t flags;
  uint64_t method;
  uint64_t crc;
  uint64_t stored_size;
  uint64_t size;
  uint64_t header_offset;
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

class ZipFiles final : public Files {
 public:
  ZipFiles(std::shared_ptr<const File> archive, std::string name)
      : archive_(std::move(archive)), name_(std::move(name)) {
    read_directory(read_all(*slice(find_directory(), "its directory")));
  }

  PathKind kind(const std::string& path) const override {
    if (entries_.contains(path)) return PathKind::file;
    const std::string prefix = prefix_of(path);
    const auto first = entries_.lower_bound(prefix);
    const bool has_entries = first != entries_.end() && first->first.starts_with(prefix);
    return has_entries || prefix.empty() ? PathKind::folder : PathKind::missing;
  }

  std::vector<std::string> list(const std::string& folder) const override {
    const std::string prefix = prefix_of(folder);
    std::set<std::string> names;
    for (auto entry = entries_.lower_bound(prefix);
         entry != entries_.end() && entry->first.starts_with(prefix); ++entry) {
      const std::string rest = entry->first.substr(prefix.size());
      names.insert(rest.substr(0, rest.find('/')));
    }
    return {names.begin(), names.end()};
  }

  std::shared_ptr<const File> open(const std::string& path) const override {
    const auto found = entries_.find(path);
    if (found == entries_.end()) {
      throw InputError(name_, "the archive holds no " + path, "Check that it is the right file");
    }
    const Entry& entry = found->second;
    const std::shared_ptr<const File> file = unpack(entry, path);
    if (file->size() != entry.size) throw damaged(path + " is not of the size it declares");
    if (crc32_of(*file) != entry.crc) throw damaged(path + " fails its checksum");
    return file;
  }

 private:
  static std::string prefix_of(const std::string& folder) {
    return folder == "." ? "" : join_path(folder, "");
  }

  InputError damaged(const std::string& detail) const {
    return {name_, "the archive is damaged: " + detail, "Copy or create it again"};
  }

  std::shared_ptr<const File> slice(Extent extent, const std::string& what) const {
    if (!extent.lies_within(*archive_)) throw damaged(what + " runs past the end of the file");
    return std::make_shared<FileSlice>(archive_, extent);
  }

  Extent find_directory() const {
    // The end record comes last, but for a comment of unknown length.
    constexpr size_t kLongestTail = kZip64LocatorSize + kEndSize + kAllOnes16;
    const uint64_t start = archive_->size() - std::min<uint64_t>(archive_->size(), kLongestTail);
    const std::string tail = read_some(*archive_, start, kLongestTail);
    const size_t end =
        tail.size() < kEndSize ? std::string::npos : tail.rfind(kEnd, tail.size() - kEndSize);
    if (end == std::string::npos) {
      if (read_some(*archive_, 0, 4) == kLocalHeader) throw damaged("it is cut short");
      throw InputError(name_, "not a zip archive", "Check that it is the right file");
    }
    if (end < kZip64LocatorSize || tail.substr(end - kZip64LocatorSize, 4) != kZip64Locator) {
      return {.offset = load_unsigned(tail, end + 16, 4), .size = load_unsigned(tail, end + 12, 4)};
    }
    const uint64_t offset = load_unsigned(tail, end - kZip64LocatorSize + 8, 8);
    const std::string record = read_some(*archive_, offset, kZip64EndSize);
    if (!record.starts_with(kZip64End)) throw damaged("its zip64 record is missing");
    return {.offset = load_unsigned(record, 48, 8), .size = load_unsigned(record, 40, 8)};
  }

  void read_directory(std::string_view rest) {
    while (!rest.empty()) {
      const size_t name_size = load_unsigned(rest, 28, 2);
      const size_t extra_size = load_unsigned(rest, 30, 2);
      const size_t comment_size = load_unsigned(rest, 32, 2);
      const size_t total = kDirectoryHeaderSize + name_size + extra_size + comment_size;
      if (!rest.starts_with(kDirectoryHeader) || total > rest.size()) {
        throw damaged("its directory is unreadable");
      }
      Entry entry{.flags = load_unsigned(rest, 8, 2),
                  .method = load_unsigned(rest, 10, 2),
                  .crc = load_unsigned(rest, 16, 4),
                  .stored_size = load_unsigned(rest, 20, 4),
                  .size = load_unsigned(rest, 24, 4),
                  .header_offset = load_unsigned(rest, 42, 4)};
      widen(entry, rest.substr(kDirectoryHeaderSize + name_size, extra_size));
      std::string path(rest.substr(kDirectoryHeaderSize, name_size));
      std::ranges::replace(path, '\\', '/');  // as some Windows tools write them
      if (!path.ends_with('/')) entries_[path] = entry;
      rest.remove_prefix(total);
    }
  }

  std::shared_ptr<const File> unpack(const Entry& entry, const std::string& path) const {
    if ((entry.flags & kEncryptedFlag) != 0) {
      throw InputError(name_, path + " is encrypted", "Create the archive without a password");
    }
    if (entry.method != kStored && entry.method != kDeflated) {
      throw InputError(name_, path + " uses compression method " + std::to_string(entry.method),
                       "Create the archive with Deflate or without compression");
    }
    const std::string header = read_some(*archive_, entry.header_offset, kLocalHeaderSize);
    if (!header.starts_with(kLocalHeader)) throw damaged(path + " is not where it is listed");
    const uint64_t offset = entry.header_offset + kLocalHeaderSize + load_unsigned(header, 26, 2) +
                            load_unsigned(header, 28, 2);
    std::shared_ptr<const File> stored = slice({offset, entry.stored_size}, path);
    if (entry.method == kStored) return stored;
    std::optional<std::string> bytes = inflate(read_all(*stored), entry.size);
    if (!bytes) throw damaged(path + " does not unpack to the size it declares");
    return file_in_memory(std::move(*bytes));
  }

  std::shared_ptr<const File> archive_;
  std::string name_;
  std::map<std::string, Entry> entries_;
};

}  // namespace

std::unique_ptr<Files> open_zip(std::shared_ptr<const File> archive, std::string name) {
  return std::make_unique<ZipFiles>(std::move(archive), std::move(name));
}

}  // namespace quantscope
