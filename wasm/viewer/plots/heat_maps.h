#pragma once

#include <array>
#include <memory>
#include <optional>
#include <vector>

#include "core/analysis/excerpts.h"
#include "wasm/viewer/plots/texture.h"

namespace quantscope::viewer {

/// One plane as three heat maps, of the reference, the candidate and their difference, and as a
/// scatter of the one against the other.
class HeatMaps {
 public:
  explicit HeatMaps(Plane plane);

  const Plane& plane() const { return plane_; }
  bool is_pooled() const { return plane_.row_step * plane_.column_step > 1; }

  /// `reference_name` is what the first map is called.
  void draw_maps(Scene& scene, const char* reference_name);
  void draw_scatter(Scene& scene, const char* reference_name, const std::optional<Range>& limits,
                    float height) const;

 private:
  void paint();
  void thin_points();
  std::optional<size_t> cell_under_pointer(Rectangle area) const;
  void outline_cell(Rectangle area, size_t cell) const;
  void describe_cell(size_t cell, const char* reference_name) const;
  std::string caption() const;

  Plane plane_;
  PlaneLayout layout_;
  size_t across_;  ///< cells
  size_t down_;
  Range values_;  ///< of both sides
  double largest_gap_ = 0;
  std::array<std::unique_ptr<Texture>, 3> textures_;
  ImU32 painted_on_ = 0;  ///< the theme's panel colour
  std::vector<ImVec2> points_;
};

}  // namespace quantscope::viewer
