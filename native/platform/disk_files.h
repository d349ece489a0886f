#pragma once

#include <cstdint>
#include <filesystem>
#include <mutex>
#include <set>
#include <utility>

#include "core/base/files.h"

namespace quantscope::native {

/// The folder in which the files that a caller holds in memory appear.
inline constexpr std::string_view kMemoryFolder = "<memory>";

/// The machine's files. It remembers which were opened, so that no result replaces one.
class DiskFiles final : public Files {
 public:
  /// `in_memory` serves the paths in `kMemoryFolder`, and must outlive this object.
  explicit DiskFiles(const Files* in_memory = nullptr) : in_memory_(in_memory) {}

  PathKind kind(const std::string& path) const override;
  std::vector<std::string> list(const std::string& folder) const override;
  std::shared_ptr<const File> open(const std::string& path) const override;

  bool is_in_memory(const std::string& path) const {
    return in_memory_ != nullptr && path.starts_with(kMemoryFolder);
  }
  /// Under whatever name or link.
  bool was_opened(const std::string& path) const;
  /// Leaves the path out of its folder's listing. Call it before any other thread lists.
  void hide(const std::filesystem::path& path);

 private:
  const Files* in_memory_;
  mutable std::mutex mutex_;
  mutable std::set<std::pair<uint64_t, uint64_t>> opened_;  ///< device and inode
  std::vector<std::filesystem::path> hidden_;
};

/// Whether both exist and are one file or folder, under whatever names or links.
bool same_file(const std::filesystem::path& a, const std::filesystem::path& b);

/// What `errno` says, in lower case.
std::string last_system_error();

}  // namespace quantscope::native
