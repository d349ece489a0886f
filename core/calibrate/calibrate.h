#pragma once

#include <string>
#include <vector>

#include "core/base/host.h"
#include "core/calibrate/observations.h"
#include "core/calibrate/statistics.h"
#include "core/samples/data_split.h"
#include "core/samples/remarks.h"
#include "core/samples/shard.h"

namespace quantscope::calibrate {

/// The axis along which each tensor has a fixed number of channels that layers may treat one by
/// one: 1, or -1 for the last. The graph needs static types.
ByName<int64_t> channel_axes(const Graph& graph);

/// One pass of the samples through the model, on the runtime's provider if it has one. `tensors`
/// are in graph order; those that turn out not to be float32 get no statistics.
Statistics gather_statistics(const Model& model, const std::vector<std::string>& tensors,
                             const ByName<int64_t>& axes, const SampleSet& samples,
                             const Host& host, Remarks& remarks);

/// Likewise, of one shard of the split's calibration samples, with those that are held out apart.
PartialCalibration calibrate(const Model& model, const std::vector<std::string>& tensors,
                             const DataSplit& split, Shard shard, const Host& host,
                             Remarks& remarks);

}  // namespace quantscope::calibrate
