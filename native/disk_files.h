#pragma once

#include <cstdint>
#include <mutex>
#include <set>
#include <utility>

#include "core/base/files.h"

namespace quantscope {

/// The machine's files. It remembers which were opened, so that no result replaces one.
class DiskFiles final : public Files {
 public:
  PathKind kind(const std::string& path) const override;
  std::vector<std::string> list(const std::string& folder) const override;
  std::shared_ptr<const File> open(const std::string& path) const override;

  /// Under whatever name or link.
  bool was_opened(const std::string& path) const;

 private:
  mutable std::mutex mutex_;
  mutable std::set<std::pair<uint64_t, uint64_t>> opened_;  ///< device and inode
};

/// What `errno` says, in lower case.
std::string last_system_error();

}  // namespace quantscope
