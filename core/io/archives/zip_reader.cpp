#include <optional>
#include <set>
#include <utility>

#include "core/base/error.h"
#include "core/io/archives/deflate.h"
#include "core/io/archives/zip.h"
#include "core/io/archives/zip_layout.h"

namespace quantscope::inline io {
namespace {

using namespace zip_format;

uint32_t crc32_of(const File& file) {
  constexpr size_t kChunk = 1 << 20;
  uint32_t crc = 0;
  for (uint64_t offset = 0; offset < file.size(); offset += kChunk) {
    crc = crc32(read_some(file, offset, kChunk), crc);
  }
  return crc;
}

class ZipFiles final : public Files {
 public:
  ZipFiles(std::shared_ptr<const File> archive, std::string name)
      : layout_{std::move(archive), std::move(name)}, entries_(layout_.read_directory()) {
    layout_.check_limits(entries_);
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
      throw InputError(layout_.name, "the archive holds no " + path,
                       "Check that it is the right file");
    }
    const Entry& entry = found->second;
    const std::shared_ptr<const File> file = unpack(entry, path);
    if (crc32_of(*file) != entry.crc) throw damaged(path + " fails its checksum");
    return file;
  }

 private:
  static std::string prefix_of(const std::string& folder) {
    return folder == "." ? "" : join_path(folder, "");
  }

  InputError damaged(const std::string& detail) const {
    return damaged_archive(layout_.name, detail);
  }

  std::shared_ptr<const File> unpack(const Entry& entry, const std::string& path) const {
    std::shared_ptr<const File> stored = layout_.stored_bytes(entry, path);
    if (entry.method == kStored) return stored;
    std::optional<std::string> bytes = inflate(read_all(*stored), entry.size);
    if (!bytes) throw damaged(path + " does not unpack to the size it declares");
    return file_in_memory(std::move(*bytes));
  }

  Layout layout_;
  Entries entries_;
};

}  // namespace

std::unique_ptr<Files> open_zip(std::shared_ptr<const File> archive, std::string name) {
  return std::make_unique<ZipFiles>(std::move(archive), std::move(name));
}

}  // namespace quantscope::inline io
