#include "wasm/viewer/graph/graph_painter.h"

#include <imgui_internal.h>

#include <algorithm>
#include <cmath>

#include "core/base/strings.h"
#include "wasm/viewer/style/fonts.h"
#include "wasm/viewer/style/theme.h"
#include "wasm/viewer/style/widgets.h"

namespace quantscope::viewer {
namespace {

constexpr float kScaleForCurves = 0.2F;
constexpr float kScaleForText = 0.5F;
constexpr ImVec2 kHalfNode = {LayerGraph::kNodeSize.x / 2, LayerGraph::kNodeSize.y / 2};

class Painter {
 public:
  Painter(Scene& scene, const LayerGraph& graph, std::span<const std::optional<Rating>> ratings,
          const Camera& camera)
      : scene_(scene),
        graph_(graph),
        ratings_(ratings),
        camera_(camera),
        canvas_(*ImGui::GetWindowDrawList()),
        first_rank_(rank_at(camera.screen.min)),
        last_rank_(rank_at(camera.screen.max)) {}

  std::optional<size_t> paint() {
    const size_t selected = graph_.node_of(scene_.selected());
    const ImU32 plain = packed(faded(palette().muted, 0.55F));
    for (size_t node = 0; node < graph_.nodes().size(); ++node) {
      const std::vector<size_t>& readers = graph_.nodes()[node].readers;
      if (!readers.empty()) draw_edges(node, readers, plain);
    }
    draw_edges(selected, graph_.nodes()[selected].readers, packed(palette().accent));
    for (const size_t input : graph_.inputs_of(selected))
      draw_edges(input, {&selected, 1}, packed(palette().accent));

    std::optional<size_t> hovered;
    for (size_t rank = first_rank_; rank <= last_rank_; ++rank) {
      for (const size_t node : graph_.ranks()[rank]) {
        const Rectangle area = area_of(node);
        if (area.max.x < camera_.screen.min.x || area.min.x > camera_.screen.max.x) continue;
        draw_node(graph_.nodes()[node], area);
        if (area.contains(ImGui::GetMousePos())) hovered = node;
      }
    }
    const Rectangle area = area_of(selected);
    canvas_.AddRect(area.min - ImVec2(4, 4), area.max + ImVec2(4, 4), packed(palette().accent),
                    6 * camera_.scale + 3, 2);
    return hovered;
  }

 private:
  size_t rank_at(ImVec2 on_screen) const {
    const float rank = camera_.to_graph(on_screen).y / LayerGraph::kRankHeight;
    return static_cast<size_t>(
        std::clamp(rank, 0.0F, static_cast<float>(graph_.ranks().size() - 1)));
  }

  Rectangle area_of(size_t node) const {
    const ImVec2 centre = camera_.to_screen(graph_.centre_of(node));
    // From afar, a node stays large enough to show its colour.
    const ImVec2 half = ImMax(kHalfNode * camera_.scale, {4, 0.5F});
    return {ImFloor(centre - half), ImFloor(centre + half) + ImVec2(0, half.y < 1 ? 1 : 0)};
  }

  /// From the bottom of a node or of a lane's stretch in one rank, to the top of another.
  void draw_hop(ImVec2 upper, ImVec2 lower, ImU32 colour) const {
    const ImVec2 from = camera_.to_screen(upper + ImVec2(0, kHalfNode.y));
    const ImVec2 to = camera_.to_screen(lower - ImVec2(0, kHalfNode.y));
    if (std::max(from.x, to.x) < camera_.screen.min.x ||
        std::min(from.x, to.x) > camera_.screen.max.x)
      return;
    if (camera_.scale < kScaleForCurves || std::abs(from.x - to.x) < 1) {
      canvas_.AddLine(from, to, colour, thickness());
    } else {
      const ImVec2 bend = {0, (to.y - from.y) * 0.7F};
      canvas_.AddBezierCubic(from, from + bend, to - bend, to, colour, thickness(), 12);
    }
  }

  float thickness() const { return camera_.scale < kScaleForText ? 1 : 1.5F; }

  /// The centre of a node, or of its lane in a rank below it.
  ImVec2 way_point(size_t node, size_t rank) const {
    const size_t below = rank - graph_.rank_of(node);
    if (below == 0 || graph_.lane_of(node).empty()) return graph_.centre_of(node);
    return {static_cast<float>(graph_.lane_of(node)[below - 1]),
            (static_cast<float>(rank) + 0.5F) * LayerGraph::kRankHeight};
  }

  void draw_edges(size_t node, std::span<const size_t> readers, ImU32 colour) const {
    const size_t own_rank = graph_.rank_of(node);
    // Ranks that are under two pixels apart would only be smudged.
    if (own_rank > last_rank_ || camera_.scale * LayerGraph::kRankHeight < 2) return;
    size_t deepest = own_rank;
    for (const size_t reader : readers) {
      const size_t rank = graph_.rank_of(reader);
      deepest = std::max(deepest, rank);
      const bool is_direct = graph_.lane_of(node).empty();
      if (rank >= first_rank_ && (rank <= last_rank_ + 1 || is_direct))
        draw_hop(way_point(node, rank - 1), graph_.centre_of(reader), colour);
    }
    if (graph_.lane_of(node).empty()) return;
    for (size_t rank = std::max(own_rank + 1, first_rank_);
         rank < deepest && rank <= last_rank_ + 1; ++rank) {
      const ImVec2 point = way_point(node, rank);
      draw_hop(way_point(node, rank - 1), point, colour);
      canvas_.AddLine(camera_.to_screen(point - ImVec2(0, kHalfNode.y)),
                      camera_.to_screen(point + ImVec2(0, kHalfNode.y)), colour, thickness());
    }
  }

  void draw_node(const LayerGraph::Node& node, Rectangle area) const {
    const float rounding =
        camera_.scale < kScaleForCurves ? 0 : (node.layer ? 6 : kHalfNode.y) * camera_.scale;
    const Rating* rating = node.layer && ratings_[*node.layer] ? &*ratings_[*node.layer] : nullptr;
    const bool is_dimmed = node.layer && !scene_.shown()[*node.layer];
    const ImVec4 fill = rating && !is_dimmed ? heat_colour(rating->heat) : palette().panel;
    if (node.layers > 1 && rounding > 0) {
      const ImVec2 shift = ImVec2(4, 4) * camera_.scale;
      canvas_.AddRect(area.min + shift, area.max + shift, packed(faded(palette().muted, 0.5F)),
                      rounding);
    }
    canvas_.AddRectFilled(area.min, area.max, packed(fill), rounding);
    if (area.size().y > 4)
      canvas_.AddRect(area.min, area.max, packed(faded(palette().muted, is_dimmed ? 0.2F : 0.5F)),
                      rounding);
    if (node.layer && camera_.scale >= kScaleForCurves)
      scene_.frame.mark("node:" + node.name, area);
    if (camera_.scale >= kScaleForText)
      draw_labels(node, rating, area, faded(ink_on(fill), is_dimmed ? 0.3F : 1));
  }

  void draw_labels(const LayerGraph::Node& node, const Rating* rating, Rectangle area,
                   ImVec4 ink) const {
    // Whole sizes, as each size has its own glyphs.
    const float size = std::round(kSmallSize * camera_.scale);
    const ImVec2 margin = ImVec2(node.layer ? 9 : 18, 6) * camera_.scale;
    const float room = area.size().x - 2 * margin.x;
    ImGui::PushFont(medium_font(), size + 1);
    const std::string figure = rating ? rating->text : "";
    std::string op_type = node.layer ? scene_.analysis.layers[*node.layer].op_type : "Input";
    if (node.layers > 1) op_type = counted(node.layers, "layer");
    canvas_.AddText(area.min + margin, packed(ink),
                    fitted(op_type, room - width_of(figure) - 4).c_str());
    canvas_.AddText({area.max.x - margin.x - width_of(figure), area.min.y + margin.y}, packed(ink),
                    figure.c_str());
    ImGui::PopFont();
    ImGui::PushFont(nullptr, size);
    canvas_.AddText({area.min.x + margin.x, area.max.y - margin.y - size},
                    packed(faded(ink, 0.8F * ink.w)), node.label.c_str());
    if (node.is_output) {
      canvas_.AddText({(area.min.x + area.max.x) / 2 + 6, area.max.y + 4}, packed(palette().muted),
                      "output");
    }
    ImGui::PopFont();
  }

  Scene& scene_;
  const LayerGraph& graph_;
  std::span<const std::optional<Rating>> ratings_;
  const Camera& camera_;
  ImDrawList& canvas_;
  size_t first_rank_;
  size_t last_rank_;
};

}  // namespace

std::optional<size_t> paint_graph(Scene& scene, const LayerGraph& graph,
                                  std::span<const std::optional<Rating>> ratings,
                                  const Camera& camera) {
  ImGui::PushClipRect(camera.screen.min, camera.screen.max, true);
  const std::optional<size_t> hovered = Painter(scene, graph, ratings, camera).paint();
  ImGui::PopClipRect();
  return hovered;
}

}  // namespace quantscope::viewer
