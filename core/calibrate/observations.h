#pragma once

#include "core/calibrate/statistics.h"
#include "core/stats/subtotals.h"

namespace quantscope::calibrate {

/// What a stretch of samples showed of one tensor.
class TensorObservations {
 public:
  /// `axis` is as in TensorStatistics.
  explicit TensorObservations(std::optional<int64_t> axis = {}) : seen_{axis} {}

  void add(size_t sample, const Tensor& tensor);
  void append(TensorObservations later);
  /// Nothing if it never had a value.
  std::optional<TensorStatistics> statistics() &&;
  void pack(Packer& packer);

 private:
  TensorStatistics seen_;  ///< with zeros for its sums
  Subtotals<std::vector<double>> sums_;
};

struct Observations {
  uint64_t samples = 0;
  ByName<TensorObservations> tensors;

  void append(Observations later);
  Statistics statistics() &&;
  void pack(Packer& packer) { packer(samples, tensors); }
};

/// A calibration on a stretch of the samples, of which those that are held out come last.
struct PartialCalibration {
  uint32_t model_checksum = 0;
  Observations fitted;
  Observations held_out;
  std::vector<uint32_t> sample_checksums;

  void append(PartialCalibration later);
  Calibration finish() &&;
  void pack(Packer& packer) { packer(model_checksum, fitted, held_out, sample_checksums); }
};

}  // namespace quantscope::calibrate
