#pragma once

#include <memory>
#include <optional>
#include <string>

#include "core/compare/layer_case.h"
#include "core/jobs/compare_job.h"
#include "core/metrics/layer_tally.h"
#include "core/metrics/task_choice.h"

namespace quantscope::jobs {

/// What there is to share among shards.
struct Workload {
  size_t samples = 0;
  uint64_t tensor_bytes = 0;  ///< the likely size of all the reference's tensors for one sample
};

/// The reference and the candidate of a request, opened and ready to be measured.
class Sides {
 public:
  virtual ~Sides() = default;

  /// The result has no verdict yet.
  virtual Analysis measure(const metrics::TaskChoice& task) = 0;
  /// As a .qshard file. Throws InputError unless both sides are models.
  virtual std::string measure_shard(const metrics::TaskChoice& task, Shard shard);
  /// Runs nothing. Empty if the samples cannot be split.
  virtual Workload workload() const { return {}; }
  /// Nothing if the sample has no such layer.
  virtual std::optional<metrics::RecomputedLayer> rerun(const std::string& tensor,
                                                        size_t sample) = 0;
  /// Likewise. It takes a model to cut from.
  virtual std::optional<compare::LayerCase> cut_out(const std::string& /*tensor*/,
                                                    size_t /*sample*/) {
    return std::nullopt;
  }
  /// Adds impact, the ladder and findings to the judged result of `measure`. Unless the candidate
  /// is a model, there is only what its replays show.
  virtual void diagnose(const metrics::TaskChoice& task, Analysis& analysis);
};

// These throw InputError. Their arguments must outlive the result.

/// Whichever of the three the request names.
std::unique_ptr<Sides> open_sides(const config::CompareRequest& request, const Host& host);

std::unique_ptr<Sides> open_two_models(const config::CompareRequest& request, const Host& host);
std::unique_ptr<Sides> open_model_and_dump(const config::CompareRequest& request, const Host& host);
std::unique_ptr<Sides> open_two_dumps(const config::CompareRequest& request, const Host& host);

}  // namespace quantscope::jobs
