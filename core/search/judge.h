#pragma once

#include <vector>

#include "core/base/host.h"
#include "core/encodings/encodings.h"
#include "core/graph/graph.h"
#include "core/run/simulator.h"
#include "core/samples/sample_set.h"
#include "core/stats/error_sums.h"
#include "core/targets/target.h"

namespace quantscope::search {

/// Measures models against the original's outputs on the held-out samples, or on all if none is.
class Judge {
 public:
  /// The arguments must outlive it.
  Judge(const Model& original, const SampleSet& samples, const Host& host);
  /// On the first `count` samples instead.
  Judge(const Model& original, const SampleSet& samples, size_t count, const Host& host);

  size_t samples() const { return expected_.size(); }

  /// Noise over signal, averaged over the outputs; infinite if the model brings new non-finite
  /// values. It uses no more than `most_samples`.
  double noise_of(const Model& model, const Workers& workers, size_t most_samples = SIZE_MAX,
                  const Simulator* chip = nullptr) const;

 private:
  /// By sample and output.
  using Outputs = std::vector<TensorMap>;

  Outputs outputs_of(const Model& model, const Workers& workers, size_t count,
                     const Simulator* chip) const;

  const SampleSet& samples_;
  const Host& host_;
  Outputs expected_;
};

/// Of a model as the target holds it, in the target's arithmetic.
double noise_on(const targets::Target& target, const EncodedModel& model, const Judge& judge,
                const Host& host);

/// An output of another shape counts as lost whole.
ErrorSums errors_between(const Tensor& expected, const Tensor& actual);

/// Capped like every SQNR.
double decibels_of(double noise);

}  // namespace quantscope::search
