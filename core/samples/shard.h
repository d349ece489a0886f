#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>

namespace quantscope::inline samples {

/// One of some equal stretches of a job's samples.
struct Shard {
  uint64_t number = 1;  ///< from 1
  uint64_t count = 1;

  size_t first(size_t samples) const { return static_cast<size_t>((number - 1) * samples / count); }
  size_t end(size_t samples) const { return static_cast<size_t>(number * samples / count); }
};

/// What a job has packed of its shard.
struct PackedShard {
  std::string path;
  Shard shard;
  std::function<std::string()> load;
};

}  // namespace quantscope::inline samples
