#pragma once

#include <vector>

#include "core/calibrate/importance.h"
#include "core/quantize/range_groups.h"

namespace quantscope::quantize {

/// What stays the same through all steps of a static quantization.
struct QuantLayout {
  /// The layers must have statistics for all their activations.
  QuantLayout(const Graph& graph, std::vector<Layer> all_layers,
              const calibrate::Statistics& statistics, const QuantizeSettings& all_settings)
      : settings(all_settings),
        layers(std::move(all_layers)),
        groups(find_range_groups(graph, layers, settings.scheme.activations)),
        importance(graph, statistics) {}

  const QuantizeSettings& settings;
  std::vector<Layer> layers;
  std::vector<RangeGroup> groups;
  calibrate::Importance importance;
};

/// A float model that computes what the calibrated one does, with some channels rescaled.
struct Rescaled {
  Model model;
  align::Gains gains;
};

}  // namespace quantscope::quantize
