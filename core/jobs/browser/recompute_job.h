#pragma once

#include <memory>
#include <optional>
#include <string>

#include "core/jobs/sides/sides.h"

namespace quantscope::jobs {

struct PlaneRequest {
  std::string tensor;
  size_t sample = 0;
  size_t channel = 0;
};

/// Computes any plane of a comparison, where its analysis holds only the worst few. Another channel
/// of the same layer and sample costs no further run.
class Recomputer {
 public:
  /// The host must outlive it. Throws InputError, as does `planes`.
  Recomputer(config::CompareRequest request, const Host& host);
  Recomputer(const Recomputer&) = delete;
  Recomputer& operator=(const Recomputer&) = delete;

  /// An analysis of nothing but that layer, with that plane in each view that it has.
  Analysis planes(const PlaneRequest& request);

 private:
  config::CompareRequest request_;
  std::unique_ptr<Sides> sides_;
  PlaneRequest last_request_;
  std::optional<metrics::RecomputedLayer> last_;
};

}  // namespace quantscope::jobs
