#pragma once

#include <emscripten/val.h>

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "core/base/files.h"

namespace quantscope::engine {

/// The files that the user gave the page. They stay with the browser and are read in slices.
class DroppedFiles final : public Files {
 public:
  /// `files` is an array of web/engine/core.d.ts's ReadableFile.
  explicit DroppedFiles(const emscripten::val& files);

  /// In the order in which they were given.
  const std::vector<std::string>& paths() const { return paths_; }

  PathKind kind(const std::string& path) const override;
  std::vector<std::string> list(const std::string& folder) const override;
  std::shared_ptr<const File> open(const std::string& path) const override;

 private:
  std::vector<std::string> paths_;
  std::map<std::string, std::shared_ptr<const File>> files_;
};

}  // namespace quantscope::engine
