#include "wasm/viewer/plots/depth_chart.h"

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <format>
#include <map>

#include "core/analysis/wording.h"
#include "wasm/viewer/controls.h"
#include "wasm/viewer/plots/sqnr_axis.h"
#include "wasm/viewer/style/figure_text.h"
#include "wasm/viewer/style/glossary.h"
#include "wasm/viewer/style/theme.h"
#include "wasm/viewer/style/widgets.h"

namespace quantscope::viewer {
namespace {

struct Curves {
  std::vector<float> accumulated;
  std::vector<float> isolated;
  std::vector<float> impact;

  void add(const LayerResult* layer) {
    accumulated.push_back(sqnr_of(layer ? std::optional(layer->accumulated) : std::nullopt));
    isolated.push_back(sqnr_of(layer ? layer->isolated : std::nullopt));
    impact.push_back(sqnr_of(layer ? layer->impact : std::nullopt));
  }
};

Curves curves_of(const Scene& scene, bool baseline) {
  Curves curves;
  for (size_t i = 0; i < scene.analysis.layers.size(); ++i) {
    curves.add(baseline ? scene.before(i) : &scene.analysis.layers[i]);
  }
  return curves;
}

bool has_any(const std::vector<float>& curve) {
  return !std::ranges::all_of(curve, [](float db) { return std::isnan(db); });
}

class DepthChart final : public View {
 public:
  DepthChart(const Scene& scene, bool baseline)
      : now_(curves_of(scene, false)),
        before_(baseline ? curves_of(scene, true) : Curves()),
        sqnr_(std::array{&now_.accumulated, &now_.isolated, &now_.impact, &before_.accumulated,
                         &before_.isolated}),
        depth_(now_.accumulated.size(), 1),
        has_isolated_(has_any(now_.isolated)),
        has_impact_(has_any(now_.impact)),
        has_graph_(std::ranges::any_of(scene.analysis.layers,
                                       [](auto& layer) { return !layer.inputs.empty(); })) {
    const Analysis& analysis = scene.analysis;
    for (size_t i = 0; i < analysis.layers.size(); ++i) {
      if (const auto block = analysis.layers[i].block) block_starts_.emplace(*block, i);
    }
    for (size_t i = 0; analysis.provenance.candidate.is_dump && i < analysis.layers.size(); ++i) {
      const LayerResult& layer = analysis.layers[i];
      if (layer.replay ? layer.replay->diverges : layer.tensor == analysis.first_divergence)
        faulty_.push_back(i);
    }
  }

  void draw(Scene& scene) override {
    draw_heading(scene);
    if (revealed_ != scene.selected()) depth_.zoom.reveal(depth_.position_of(scene.selected()));
    revealed_ = scene.selected();

    std::optional<size_t> hovered;
    if (const Plot plot(scene, "depth", -1); plot) {
      depth_.set_up(has_graph_ ? "Layer, in graph order" : "Layer, as listed");
      sqnr_.set_up();
      hovered = depth_.hovered(has_isolated_ ? now_.isolated : now_.accumulated);
      if (hovered && IndexAxis::is_clicked()) scene.select(*hovered);
      draw_guides(scene, hovered);
      draw_curves(scene);
      mark_points(scene);
      depth_.zoom.follow_pointer(scene);
    }
    if (hovered && !ImGui::IsMouseDragging(ImGuiMouseButton_Left)) describe(scene, *hovered);
    scene.frame.add_figure("Error along depth");
  }

  bool press_key(Scene& scene, std::string_view key) override {
    const double selected = depth_.position_of(scene.selected());
    if (key == "ArrowLeft" || key == "ArrowRight") {
      scene.select(stepped(scene.selected(), key == "ArrowRight", depth_.count()));
    } else if (key == "+" || key == "=" || key == "-") {
      depth_.zoom.reveal(selected);
      depth_.zoom.magnify(key == "-" ? 0.5 : 2, selected);
    } else if (key == "0") {
      depth_.zoom.reset();
    } else {
      return false;
    }
    return true;
  }

 private:
  bool has_baseline() const { return !before_.accumulated.empty(); }

  void draw_heading(Scene& scene) {
    heading("Error along depth");
    legend_entry(Swatch::line, palette().accumulated, "Accumulated", glossary::kAccumulated);
    if (has_isolated_)
      legend_entry(Swatch::dot, palette().isolated, "Isolated", glossary::kIsolated);
    if (has_impact_) {
      legend_entry(Swatch::ring, palette().candidate, "Impact", glossary::kImpact);
      scene.frame.mark("legend:impact", {ImGui::GetItemRectMin(), ImGui::GetItemRectMax()});
    }
    if (has_baseline()) {
      legend_entry(Swatch::area, palette().reference, "Before",
                   "The same figures in the earlier analysis.");
    }
    legend_entry(Swatch::rule, palette().danger, decibels(scene.settings.filter.bad_db),
                 "A layer whose own SQNR is under this line counts as bad.");
    if (!faulty_.empty()) {
      legend_entry(Swatch::area, faded(palette().danger, 0.3F), "Fault",
                   "The dump differs here by more than quantization explains.");
    }
    constexpr float kGap = 2;
    align_right(button_width("+") + button_width("−") + button_width("All") + 2 * kGap);
    if (button(scene, "chart:zoom-out", "−", "Zoom out (−)")) press_key(scene, "-");
    ImGui::SameLine(0, kGap);
    if (button(scene, "chart:zoom-in", "+", "Zoom in (+). The wheel zooms too, and a drag pans."))
      press_key(scene, "+");
    ImGui::SameLine(0, kGap);
    if (button(scene, "chart:fit", "All", "Show all layers (0)")) press_key(scene, "0");
  }

  void draw_guides(Scene& scene, std::optional<size_t> hovered) const {
    ImPlot::PushPlotClipRect();
    for (const size_t layer : faulty_) {
      const Rectangle band = depth_.band_of(layer);
      ImPlot::GetPlotDrawList()->AddRectFilled(band.min, band.max,
                                               packed(faded(palette().danger, 0.3F)), 4);
    }
    ImPlot::PopPlotClipRect();
    draw_block_starts(scene);
    depth_.shade(scene.selected(), 0.16F);
    if (hovered && *hovered != scene.selected()) depth_.shade(*hovered, 0.08F);
    horizontal_rule(scene.settings.filter.bad_db, palette().danger);
  }

  void draw_block_starts(Scene& scene) const {
    // Closer than this, the numbers would cover each other.
    constexpr float kLeastDistance = 22;
    float last_x = -FLT_MAX;
    for (const auto& [block, layer] : block_starts_) {
      const double position = depth_.position_of(layer) - 0.5;
      const ImVec2 top = {ImPlot::PlotToPixels(position, 1).x, ImPlot::GetPlotPos().y};
      if (!ImPlot::GetPlotLimits().X.Contains(position) || top.x - last_x < kLeastDistance)
        continue;
      last_x = top.x;
      vertical_rule(position, faded(palette().muted, 0.5F));
      ImPlot::GetPlotDrawList()->AddText(top + ImVec2(3, ImPlot::GetPlotSize().y - kSmallSize),
                                         packed(palette().muted), std::to_string(block).c_str());
      scene.frame.mark(std::format("block-start:{}", block), depth_.band_of(layer));
    }
  }

  void draw_curves(const Scene& scene) const {
    if (has_baseline()) {
      depth_.draw_line(before_.accumulated, palette().reference);
      depth_.draw_dots(before_.isolated, faded(palette().reference, 0.7F), &scene.shown());
    }
    depth_.draw_line(now_.accumulated, palette().accumulated);
    depth_.draw_dots(now_.impact, palette().candidate, &scene.shown(), true);
    depth_.draw_dots(now_.isolated, palette().isolated, &scene.shown());
  }

  void mark_points(Scene& scene) const {
    // Only where layers are far enough apart to be told apart by a click.
    if (depth_.pixels_per_item() < 3) return;
    const Range part = depth_.zoom.part();
    for (auto [i, end] = depth_.visible(); i < end; ++i) {
      if (depth_.position_of(i) < part.min || depth_.position_of(i) > part.max) continue;
      scene.frame.mark("point:" + scene.analysis.layers[i].tensor, depth_.band_of(i));
    }
  }

  void describe(const Scene& scene, size_t index) const {
    const LayerResult& layer = scene.analysis.layers[index];
    std::string lines =
        std::format("{}\nLayer {} · {}\nAccumulated: {}\nIsolated: {}", layer.tensor, index + 1,
                    layer.op_type, sqnr_text(layer.accumulated), sqnr_text(layer.isolated));
    if (layer.impact) lines += "\nImpact: " + impact_text(scene.analysis, layer.impact);
    if (const LayerResult* before = has_baseline() ? scene.before(index) : nullptr) {
      lines += std::format("\nBefore: {} and {}", sqnr_text(before->accumulated),
                           sqnr_text(before->isolated));
    }
    ImGui::SetMouseCursor(ImGuiMouseCursor_Hand);
    tooltip(lines);
  }

  Curves now_;
  Curves before_;
  SqnrAxis sqnr_;
  IndexAxis depth_;
  bool has_isolated_;
  bool has_impact_;
  bool has_graph_;
  std::vector<size_t> faulty_;
  std::map<size_t, size_t> block_starts_;  ///< each block's first layer
  std::optional<size_t> revealed_;
};

}  // namespace

std::unique_ptr<View> make_depth_chart(const Scene& scene, bool baseline) {
  return std::make_unique<DepthChart>(scene, baseline);
}

}  // namespace quantscope::viewer
