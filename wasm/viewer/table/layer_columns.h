#pragma once

#include <optional>
#include <span>
#include <string_view>
#include <variant>

#include "wasm/viewer/scene.h"

namespace quantscope::viewer {

struct LayerRow {
  const Scene& scene;
  size_t index;

  const LayerResult& layer() const { return scene.analysis.layers[index]; }
};

/// Rows without one come last in either direction.
using SortKey = std::optional<std::variant<double, std::string_view>>;

struct LayerColumn {
  const char* title;
  std::string_view explanation;
  float width;  ///< 0 takes the rest
  /// Where room is short, columns give way from the highest number on. Those with 0 never do.
  int dispensable;
  bool worst_is_highest;
  SortKey (*key)(LayerRow);
  void (*draw)(LayerRow);
};

std::span<const LayerColumn> error_columns();
/// For one model by itself.
std::span<const LayerColumn> survey_columns();
/// Against the scene's baseline.
std::span<const LayerColumn> change_columns();

}  // namespace quantscope::viewer
