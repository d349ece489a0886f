#include "native/platform/staged_folder.h"

#include "core/base/error.h"
#include "core/base/strings.h"
#include "native/platform/disk_files.h"
#include "native/platform/drafts.h"

namespace quantscope::native {
namespace {

namespace fs = std::filesystem;

/// A folder that exists may be a mount or someone's current one, so the draft goes inside it.
fs::path draft_for(const fs::path& path, bool exists) {
  fs::path draft = draft_path(exists ? path / "quantscope" : path);
  require_new_or_empty(path);
  return draft;
}

void move(const fs::path& from, const fs::path& to) {
  std::error_code error;
  fs::rename(from, to, error);
  if (!error) return;
  throw InputError(to.string(), "it cannot be written: " + lower_case(error.message()),
                   "Choose another place");
}

}  // namespace

StagedFolder::StagedFolder(const fs::path& path)
    : path_(path.has_filename() ? path : path.parent_path()),
      existed_(DiskFiles().kind(path_) == PathKind::folder),
      draft_(draft_for(path_, existed_)) {}

void StagedFolder::write(const std::string& name, std::string_view bytes) {
  draft_.write(name, bytes);
}

void StagedFolder::publish() {
  const HeldSignals held;
  const fs::path draft = draft_.make_folder({});
  if (existed_) {
    for (const std::string& name : DiskFiles().list(draft)) move(draft / name, path_ / name);
  } else {
    move(draft, path_);
  }
  draft_.keep();
  std::error_code gone;
  fs::remove(draft, gone);
}

}  // namespace quantscope::native
