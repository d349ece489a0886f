#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

#include "core/base/files.h"

namespace quantscope::inline io {

/// Other files, among which each .zip file is a folder: "photos.zip/cat/1.png".
class ZipsAsFolders final : public Files {
 public:
  /// `outer` must outlive this object.
  explicit ZipsAsFolders(const Files& outer) : outer_(outer) {}

  PathKind kind(const std::string& path) const override;
  std::vector<std::string> list(const std::string& folder) const override;
  std::shared_ptr<const File> open(const std::string& path) const override;

 private:
  /// Whose the path is, and what it is called there.
  std::pair<const Files&, std::string> locate(const std::string& path) const;

  const Files& outer_;
  mutable std::mutex mutex_;
  mutable std::map<std::string, std::unique_ptr<Files>> zips_;
};

}  // namespace quantscope::inline io
