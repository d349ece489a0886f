#include "core/io/archives/zips_as_folders.h"

#include "core/base/strings.h"
#include "core/io/archives/zip.h"

namespace quantscope::inline io {

std::pair<const Files&, std::string> ZipsAsFolders::locate(const std::string& path) const {
  constexpr std::string_view kEnding = ".zip";
  const std::string lower = lower_case(path) + "/";
  for (size_t end = 0; (end = lower.find(".zip/", end)) != std::string::npos;) {
    end += kEnding.size();
    const std::string archive = path.substr(0, end);
    const std::scoped_lock lock(mutex_);
    auto zip = zips_.find(archive);
    if (zip == zips_.end()) {
      if (outer_.kind(archive) != PathKind::file) continue;
      zip = zips_.emplace(archive, open_zip(outer_.open(archive), archive)).first;
    }
    return {*zip->second, end < path.size() ? path.substr(end + 1) : ""};
  }
  return {outer_, path};
}

PathKind ZipsAsFolders::kind(const std::string& path) const {
  const auto [files, inner] = locate(path);
  return files.kind(inner);
}

std::vector<std::string> ZipsAsFolders::list(const std::string& folder) const {
  const auto [files, inner] = locate(folder);
  return files.list(inner);
}

std::shared_ptr<const File> ZipsAsFolders::open(const std::string& path) const {
  const auto [files, inner] = locate(path);
  return files.open(inner);
}

}  // namespace quantscope::inline io
