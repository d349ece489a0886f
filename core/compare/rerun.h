#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>

#include "core/compare/layer_case.h"
#include "core/compare/planner.h"

// One layer of one sample, once more. Each gives nothing if that sample has no such layer, and
// throws InputError for a file that cannot be read.

namespace quantscope::compare {

/// For a comparison without state. It keeps the models' sessions from one call to the next.
class ModelRerun {
 public:
  ModelRerun(const Comparison& comparison, const Host& host)
      : setup_(comparison), planner_(comparison, host) {}

  std::optional<metrics::RecomputedLayer> rerun(const std::string& tensor, size_t index);
  /// From the candidate.
  std::optional<LayerCase> cut_out(const std::string& tensor, size_t index);

 private:
  const Comparison& setup_;
  Planner planner_;
  std::map<Route, std::unique_ptr<Plan>> plans_;
};

}  // namespace quantscope::compare
