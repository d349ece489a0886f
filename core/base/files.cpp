#include "core/base/files.h"

#include <algorithm>
#include <new>
#include <utility>

#include "core/base/strings.h"

namespace quantscope::inline base {
namespace {

class MemoryFile final : public File {
 public:
  explicit MemoryFile(std::string content) : content_(std::move(content)) {}

  uint64_t size() const override { return content_.size(); }
  void read(uint64_t offset, std::span<std::byte> into) const override {
    std::ranges::copy(std::as_bytes(std::span(content_)).subspan(offset, into.size()), into.data());
  }

 private:
  std::string content_;
};

}  // namespace

std::string read_all(const File& file) {
  if (file.size() > std::string().max_size()) throw std::bad_alloc();
  return read_some(file, 0, file.size());
}

std::string read_some(const File& file, uint64_t offset, size_t limit) {
  if (offset >= file.size()) return {};
  std::string content(std::min<uint64_t>(limit, file.size() - offset), '\0');
  file.read(offset, std::as_writable_bytes(std::span(content)));
  return content;
}

std::shared_ptr<const File> file_in_memory(std::string content) {
  return std::make_shared<MemoryFile>(std::move(content));
}

std::string_view file_name(std::string_view path) { return path.substr(path.rfind('/') + 1); }

std::string_view parent_folder(std::string_view path) {
  const size_t slash = path.rfind('/');
  if (slash == std::string_view::npos) return {};
  return path.substr(0, std::max<size_t>(slash, 1));
}

std::string extension(std::string_view path) {
  const std::string_view name = file_name(path);
  const size_t dot = name.rfind('.');
  return dot == std::string_view::npos ? "" : lower_case(name.substr(dot));
}

std::string join_path(std::string_view folder, std::string_view name) {
  if (folder.empty() || name.starts_with('/')) return std::string(name);
  return std::string(folder) + (folder.ends_with('/') ? "" : "/") + std::string(name);
}

}  // namespace quantscope::inline base
