#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/dumps/match/dump_alignment.h"
#include "core/dumps/replay/replayer.h"

namespace quantscope::dumps {

/// One sample of a dump, indexed by the steps of a model. It reads a file on demand, and keeps it
/// until `release`.
class DumpedSample {
 public:
  struct Held {
    DeviceTensor tensor;  ///< its values are without the gains
    ValueGrid grid;
    ChannelGains gains;
  };

  /// All arguments must outlive it.
  DumpedSample(const SteppedModel& model, const DumpAlignment& alignment, const DumpSample& sample);

  /// A paired step's tensor in this sample; null if there is none.
  const DumpTensor* dumped(size_t step) const;
  /// Reads a paired step's file. Throws InputError if it is missing, unreadable or of another size.
  const Held& read(size_t step, const Shape& shape);
  /// Likewise, and a rescaled step's gains are fitted to the values that are expected of it.
  const Held& read(size_t step, const Tensor& expected);
  bool has_read(size_t step) const { return shapes_.contains(step); }
  void release(size_t step) { held_.erase(step); }

  /// With the steps that were read as the known ones, but for those from `hidden_from` on.
  ReplayContext context(const TensorMap& inputs, size_t hidden_from = SIZE_MAX);

 private:
  const SteppedModel& model_;
  const DumpAlignment& alignment_;
  const DumpSample& sample_;
  std::map<std::string_view, const DumpTensor*> by_key_;
  std::map<size_t, Shape> shapes_;  ///< of the steps that were read
  std::map<size_t, Held> held_;
  std::map<size_t, ChannelGains> gains_;
};

}  // namespace quantscope::dumps
