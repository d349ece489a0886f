#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "core/config/common_arguments.h"
#include "core/samples/shard.h"
#include "native/platform/caller.h"
#include "native/platform/output_folder.h"

namespace quantscope::native {

/// Where a command with `--shard` leaves its file. Its members throw InputError.
class ShardOutput {
 public:
  /// `output` is a .qshard file, or a folder. Refuses the flags that belong to `merge`.
  ShardOutput(const std::string& flag, const std::optional<std::string>& output,
              const config::CommonArguments& common, const DiskFiles& files);

  Shard shard() const { return shard_; }
  void write(std::string bytes, Caller& caller) const;

 private:
  Shard shard_;
  std::filesystem::path path_;
  const config::CommonArguments& common_;
  const DiskFiles& files_;
  OutputFolder folder_;
};

}  // namespace quantscope::native
