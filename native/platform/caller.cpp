#include "native/platform/caller.h"

#include "native/platform/disk_files.h"

namespace quantscope::native {

std::string Caller::runtime_library() const {
  return installation() / "lib" / QUANTSCOPE_RUNTIME_NAME;
}

std::string Caller::viewer() const {
  const DiskFiles files;
  const std::string path = installation() / "web" / "viewer.html";
  return files.kind(path) == PathKind::file ? read_all(*files.open(path)) : "";
}

}  // namespace quantscope::native
