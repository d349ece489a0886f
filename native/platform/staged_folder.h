#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "native/platform/new_folder.h"

namespace quantscope::native {

/// A folder that is empty or missing, and shows its files only once all are written. Its members
/// throw InputError.
class StagedFolder {
 public:
  explicit StagedFolder(const std::filesystem::path& path);

  /// Threads may call it at once.
  void write(const std::string& name, std::string_view bytes);
  void publish();

 private:
  std::filesystem::path path_;
  bool existed_;
  NewFolder draft_;
};

}  // namespace quantscope::native
