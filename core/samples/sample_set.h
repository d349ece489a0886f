#pragma once

#include <algorithm>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "core/base/host.h"
#include "core/samples/samples.h"

namespace quantscope::inline samples {

/// Whether the first axis of every input is open and looks like that of a batch.
bool has_open_batch(std::span<const InputSpec> inputs);

/// Samples in the order of a checksum of their content, so that nothing that follows depends on the
/// order in which they were given. Only the first chunks of a running text keep their order:
/// samples are set aside from the front, and chunks that lie among the fitted ones would score too
/// well. Copies and parts share one cache.
class SampleSet {
 public:
  /// With `splits_batches`, each row of a batch is a sample. `samples` must outlive the set.
  SampleSet(const Samples& samples, bool splits_batches, const Host& host)
      : SampleSet(samples, samples.size(), splits_batches, host) {}

  /// Of the first `count` alone, so that no others are read.
  static SampleSet first_of(const Samples& samples, size_t count, const Host& host) {
    return {samples, std::min(count, samples.size()), false, host};
  }

  size_t size() const { return entries_.size(); }
  /// Samples that are asked for again and again are kept, as far as there is room.
  Sample load(size_t index) const;
  /// Of all their inputs.
  uint32_t checksum() const;
  /// Of one sample's inputs.
  uint32_t checksum(size_t index) const { return entries_[index].checksum; }
  /// The name of a sample that holds NaN.
  std::optional<std::string> one_with_nan() const;
  /// Its index among the samples as they were given.
  size_t origin(size_t index) const { return entries_[index].index; }
  /// For what reads any samples.
  std::unique_ptr<Samples> as_samples() const;

  /// Those from `first` up to `end`.
  SampleSet part(size_t first, size_t end) const;
  /// The first `count`, or all if there are fewer.
  SampleSet first(size_t count) const { return part(0, std::min(count, size())); }
  /// The same samples, beginning with those that have one of these origins.
  SampleSet led_by(std::span<const size_t> origins) const;
  /// The same samples, with other inputs made of theirs.
  SampleSet converted(std::function<TensorMap(const TensorMap&)> convert) const;

 private:
  struct Entry {
    size_t index;
    std::optional<int64_t> row;
    uint32_t checksum;
    bool has_nan = false;
    bool is_chunk = false;
  };
  class Cache;

  SampleSet(const Samples& samples, size_t count, bool splits_batches, const Host& host);

  const Samples& samples_;
  std::vector<Entry> entries_;
  std::shared_ptr<Cache> cache_;  ///< shared with its parts
  std::function<TensorMap(const TensorMap&)> convert_;
};

}  // namespace quantscope::inline samples
