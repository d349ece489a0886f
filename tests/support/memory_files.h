#pragma once

#include <map>
#include <set>
#include <string>
#include <utility>

#include "core/base/error.h"
#include "core/base/files.h"

namespace quantscope {

/// Files by path. A folder exists if a path lies under it.
class MemoryFiles final : public Files {
 public:
  void add(const std::string& path, std::string content) {
    files_[path] = file_in_memory(std::move(content));
  }

  PathKind kind(const std::string& path) const override {
    if (files_.contains(path)) return PathKind::file;
    return list(path).empty() ? PathKind::missing : PathKind::folder;
  }

  std::vector<std::string> list(const std::string& folder) const override {
    std::set<std::string> names;
    for (const auto& [path, file] : files_) {
      if (!path.starts_with(folder + "/")) continue;
      const std::string rest = path.substr(folder.size() + 1);
      names.insert(rest.substr(0, rest.find('/')));
    }
    return {names.rbegin(), names.rend()};  // backwards, as callers must not rely on an order
  }

  std::shared_ptr<const File> open(const std::string& path) const override {
    if (!files_.contains(path)) throw InputError(path, "no such file", "Check the path");
    return files_.at(path);
  }

 private:
  std::map<std::string, std::shared_ptr<const File>> files_;
};

}  // namespace quantscope
