#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "wasm/viewer/scene.h"

namespace quantscope::viewer {

/// A layer's figure by one metric.
struct Rating {
  std::string text;
  double heat;  ///< from 0 to 1
};

/// Something that the graph can be coloured by.
struct Metric {
  std::string_view key;
  std::string_view title;
  std::string_view explanation;
  std::string_view coolest;  ///< the ends of its scale, with their unit
  std::string_view hottest;
  std::optional<Rating> (*rate)(const Scene& scene, size_t layer);
};

/// Those that some layer has, the most telling first.
std::vector<const Metric*> metrics_of(const Scene& scene);

}  // namespace quantscope::viewer
