#pragma once

#include <string>
#include <vector>

#include "core/base/host.h"
#include "core/graph/graph.h"
#include "core/samples/shard.h"

// A .qshard file. These throw InputError.

namespace quantscope::jobs {

inline constexpr std::string_view kShardExtension = ".qshard";

/// "2/8"
Shard parse_shard(const std::string& text);
/// "shard-2-of-8.qshard"
std::string shard_file_name(Shard shard);

enum class ShardKind : uint8_t { comparison, calibration };

/// What all shards of one run have in common.
struct RunIdentity {
  ShardKind kind = ShardKind::comparison;
  std::string request;        ///< packed
  ByName<std::string> facts;  ///< by what a message calls them: "the number of samples"

  /// Adds the runtime and its provider to the facts.
  static RunIdentity of(ShardKind kind, ByName<std::string> facts, const Host& host);
  /// `path` is the shard that has this identity, and `other_name` says whose the other is.
  void refuse_unless_same(const RunIdentity& other, const std::string& path,
                          const std::string& other_name) const;
};

std::string write_shard(RunIdentity identity, Shard shard, std::string tallies);

/// What a command prints for `--json` once it has written one.
std::string shard_json(Shard shard, const std::string& path);

struct ShardSet {
  RunIdentity identity;
  std::vector<PackedShard> shards;  ///< in order
};

/// Each path is a shard, or a folder of them. Refuses a missing, repeated or foreign one.
ShardSet open_shards(const std::vector<std::string>& paths, const Files& files);

}  // namespace quantscope::jobs
