#pragma once

#include <imgui.h>

#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/analysis/analysis.h"
#include "wasm/viewer/plots/plane_store.h"
#include "wasm/viewer/settings.h"

namespace quantscope::viewer {

struct Rectangle {
  ImVec2 min;
  ImVec2 max;

  ImVec2 size() const { return max - min; }
  bool contains(ImVec2 at) const {
    return at.x >= min.x && at.x < max.x && at.y >= min.y && at.y < max.y;
  }
};

/// What the views tell the page about the frame that they drew.
struct FrameReport {
  /// The widgets in sight that a script may want to click, by name.
  std::map<std::string, Rectangle> landmarks;
  /// What can be saved as a picture, by title.
  std::vector<std::pair<std::string, Rectangle>> figures;
  /// Whether what lies under the pointer would zoom. If not, the wheel is for scrolling.
  bool zooms_in = false;
  bool zooms_out = false;
  /// Whether a drag up or down would move it, as a drag sideways moves all that zooms.
  bool pans_vertically = false;

  /// Of the current window, as far as it is in sight.
  void mark(const std::string& name, Rectangle area);
  /// The widget just drawn.
  void mark_item(const std::string& name);
  /// The whole of the current panel.
  void add_figure(std::string title);
  /// All that was drawn since the cursor was at `corner`, if it is wholly in sight.
  void add_figure_since(std::string title, ImVec2 corner);
};

/// An earlier analysis of the same model.
struct Baseline {
  Analysis analysis;
  std::vector<std::optional<size_t>> counterparts;  ///< of the scene's layers
};

/// What the views of one analysis share. It has at least one layer if any view is drawn.
class Scene {
 public:
  explicit Scene(Analysis shown);

  Analysis analysis;
  std::optional<Baseline> baseline;
  Settings settings;
  PlaneStore planes;
  FrameReport frame;
  /// By how much the wheel has asked to zoom since the last frame.
  double magnification = 1;

  bool is_survey() const { return analysis.verdict.status == Status::unmeasured; }
  size_t selected() const { return selected_; }
  const LayerResult& selected_layer() const { return analysis.layers[selected_]; }
  void select(size_t layer);
  std::optional<size_t> find_layer(std::string_view tensor) const;

  std::span<const WeightResult* const> weights_of(size_t layer) const { return weights_[layer]; }
  /// Null if the baseline has no such layer.
  const LayerResult* before(size_t layer) const;

  /// By `rank_layers`, from 0 for the worst.
  size_t rank_of(size_t layer) const { return ranks_[layer]; }
  /// Its share of all layers' impact; 0 if that was not measured.
  double impact_share(const LayerResult& layer) const;
  /// Its name, cut to fit in the current font and to differ from all others.
  const std::string& label_of(size_t layer, float width) const;

  Severity severity_of(const ErrorFigures& error) const;
  Severity severity_of(const LayerResult& layer) const;
  /// Call it after changing the filter.
  void refilter();
  /// For each layer, whether the filter lets it through.
  const std::vector<bool>& shown() const { return shown_; }
  /// Whether the search finds one of these texts for each of its words.
  bool finds(std::span<const std::string_view> texts) const;

 private:
  size_t selected_ = 0;
  std::map<std::string_view, size_t> by_tensor_;
  std::vector<std::vector<const WeightResult*>> weights_;
  std::vector<size_t> ranks_;
  double total_impact_ = 0;
  mutable float label_width_ = 0;
  mutable std::vector<std::string> labels_;
  std::vector<std::string> search_words_;
  std::vector<bool> shown_;
};

}  // namespace quantscope::viewer
