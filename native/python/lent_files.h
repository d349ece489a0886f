#pragma once

#include <map>
#include <string>

#include "core/base/files.h"
#include "native/python/bytes.h"

namespace quantscope::native {

/// The protos and arrays of a call, as the files that _memory.py presents them as. Their bytes stay
/// with Python, and are read in slices.
class LentFiles final : public Files {
 public:
  /// Needs the GIL, unlike the other members. `listener` must outlive the files that are opened.
  explicit LentFiles(nb::handle listener);

  PathKind kind(const std::string& path) const override;
  std::vector<std::string> list(const std::string& folder) const override;
  std::shared_ptr<const File> open(const std::string& path) const override;

 private:
  nb::handle listener_;
  std::map<std::string, uint64_t> sizes_;  ///< by path
};

}  // namespace quantscope::native
