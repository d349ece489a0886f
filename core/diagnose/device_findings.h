// What a device's own results show. No remedy of these can be tried here.

#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "core/analysis/analysis.h"
#include "core/graph/graph.h"
#include "core/metrics/layer_tally.h"

namespace quantscope::diagnose {

/// The first sample's tensors at a layer.
using Rerun = std::function<std::optional<metrics::RecomputedLayer>(const std::string& tensor)>;

/// A dump's input that is not the reference's, and the first layer that fails its replay.
std::vector<Finding> dump_findings(const Analysis& analysis, const Rerun& rerun);

/// If a provider's results are well below those of the same model on the CPU. Those are the
/// reference's if both sides have the same graph and weights, and otherwise the ladder's.
std::optional<Finding> provider_finding(const Analysis& analysis, const Model& reference,
                                        const Model& candidate);

}  // namespace quantscope::diagnose
