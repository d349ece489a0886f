#pragma once

#include <optional>
#include <string>

#include "core/jobs/compare_job.h"
#include "native/platform/output_folder.h"

namespace quantscope::native {

/// The folder of `compare -o`. Its members throw InputError.
class ResultsFolder {
 public:
  /// Refuses a folder in which a result would replace an input. The results of an earlier run are
  /// hidden from `files`, as they are no part of a dump that they lie in.
  ResultsFolder(const std::filesystem::path& path, const config::CompareRequest& request,
                DiskFiles& files);

  const std::filesystem::path& path() const { return folder_.path(); }
  /// Writes the reports, and returns sentences on the other files.
  std::vector<std::string> write(const Analysis& analysis, std::string_view viewer,
                                 std::optional<std::string> random_inputs) const;

 private:
  bool holds(std::string_view name) const;
  bool map_is_as_written() const;

  OutputFolder folder_;
  const DiskFiles& files_;
  bool has_results_;
  bool follows_map_;  ///< --map names the one in this folder
};

}  // namespace quantscope::native
