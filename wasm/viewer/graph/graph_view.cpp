#include "wasm/viewer/graph/graph_view.h"

#include <imgui_internal.h>

#include <algorithm>
#include <cmath>
#include <format>

#include "wasm/viewer/controls.h"
#include "wasm/viewer/graph/graph_painter.h"
#include "wasm/viewer/style/theme.h"
#include "wasm/viewer/style/widgets.h"

namespace quantscope::viewer {
namespace {

constexpr float kLargestScale = 1.5F;
constexpr float kStripWidth = 14;

class GraphView final : public View {
 public:
  explicit GraphView(const Scene& scene) : metrics_(metrics_of(scene)) {}

  void draw(Scene& scene) override {
    prepare(scene);
    draw_heading(scene);
    if (!graph_->has_edges() && graph_->nodes().size() > 1) {
      return placeholder(
          "Dumps do not tell which layer feeds which. Add their model to see the graph.");
    }
    const ImVec2 corner = ImGui::GetCursorScreenPos();
    const ImVec2 room = ImMax(ImGui::GetContentRegionAvail(), {3 * kStripWidth, 1});
    camera_.screen = {corner, corner + room - ImVec2(kStripWidth + 8, 0)};
    if (!revealed_) start_on_selection(scene);
    if (revealed_ != scene.selected()) reveal(graph_->node_of(scene.selected()));
    revealed_ = scene.selected();

    const bool is_clicked = follow_pointer(scene);
    const bool is_hovered =
        ImGui::IsItemHovered() && !ImGui::IsMouseDragging(ImGuiMouseButton_Left);
    const std::optional<size_t> node = paint_graph(scene, *graph_, ratings_, camera_);
    if (const auto layer = node && is_hovered ? graph_->nodes()[*node].layer : std::nullopt) {
      describe(scene, graph_->nodes()[*node]);
      if (is_clicked) scene.select(*(revealed_ = layer));
      if (ImGui::IsMouseDoubleClicked(ImGuiMouseButton_Left)) unfold(*node);
    }
    draw_strip(scene, {{corner.x + room.x - kStripWidth, corner.y}, corner + room});
    scene.frame.add_figure("Graph");
  }

  bool press_key(Scene& scene, std::string_view key) override {
    if (!graph_) return false;  // its labels are measured in a frame
    const size_t node = graph_->node_of(scene.selected());
    if (key == "ArrowUp" || key == "ArrowDown") {
      move_along(scene, node,
                 key == "ArrowUp" ? graph_->inputs_of(node) : graph_->nodes()[node].readers);
    } else if (key == "ArrowLeft" || key == "ArrowRight") {
      const std::vector<size_t>& rank = graph_->ranks()[graph_->rank_of(node)];
      const size_t place = std::ranges::find(rank, node) - rank.begin();
      move_along(scene, node, {rank[stepped(place, key == "ArrowRight", rank.size())]});
    } else if (key == "Home" || key == "End") {
      scene.select(key == "Home" ? 0 : ratings_.size() - 1);
    } else if (key == "+" || key == "=" || key == "-") {
      magnify(key == "-" ? 1 / 1.5F : 1.5F, camera_.centre);
    } else if (key == "0") {
      camera_.scale = least_scale();
      camera_.centre = graph_->size() / 2;
    } else if (key == "f") {
      revealed_.reset();
    } else if (key == "Enter") {
      unfold(node);
    } else {
      return false;
    }
    return true;
  }

 private:
  void prepare(const Scene& scene) {
    if (std::exchange(folding_, scene.settings.folding) != scene.settings.folding) {
      unfolded_.clear();
      revealed_.reset();
      is_outdated_ = true;
    }
    if (std::exchange(is_outdated_, false)) {
      graph_.emplace(scene, unfolded_);
      metric_ = nullptr;
    }
    const auto chosen = std::ranges::find(metrics_, scene.settings.metric, &Metric::key);
    const Metric* metric = chosen == metrics_.end() ? metrics_.front() : *chosen;
    if (std::exchange(metric_, metric) == metric) return;
    ratings_.clear();
    heat_of_rank_.assign(graph_->ranks().size(), 0);
    for (size_t layer = 0; layer < scene.analysis.layers.size(); ++layer) {
      const std::optional<Rating>& rating = ratings_.emplace_back(metric->rate(scene, layer));
      double& heat = heat_of_rank_[graph_->rank_of(graph_->node_of(layer))];
      heat = std::max(heat, rating ? rating->heat : 0);
    }
  }

  void unfold(size_t node) {
    if (graph_->nodes()[node].layers == 1) return;
    unfolded_.insert(graph_->nodes()[node].name);
    revealed_.reset();
    is_outdated_ = true;
  }

  void draw_heading(Scene& scene) {
    constexpr float kLegendWidth = 180;
    constexpr float kGap = 2;
    heading("Graph");
    ImGui::SameLine(0, 14);
    note(metric_->title);
    explain_item(metric_->explanation);
    continue_line(kLegendWidth);
    scale_legend(metric_->coolest, heat_colour, metric_->hottest, kLegendWidth);
    align_right(button_width("+") + button_width("−") + button_width("All") +
                button_width("Selection") + 3 * kGap);
    if (button(scene, "graph:zoom-out", "−", "Zoom out (−)")) press_key(scene, "-");
    ImGui::SameLine(0, kGap);
    if (button(scene, "graph:zoom-in", "+", "Zoom in (+). The wheel zooms too, and a drag pans."))
      press_key(scene, "+");
    ImGui::SameLine(0, kGap);
    if (button(scene, "graph:fit", "All", "Show the whole graph (0)")) press_key(scene, "0");
    ImGui::SameLine(0, kGap);
    if (button(scene, "graph:selection", "Selection", "Go to the selected layer (f)"))
      press_key(scene, "f");
  }

  float least_scale() const {
    const ImVec2 fit = camera_.screen.size() / graph_->size();
    return std::clamp(std::min(fit.x, fit.y), 1e-5F, 1.0F);
  }

  void start_on_selection(const Scene& scene) {
    camera_.scale = 1;
    camera_.centre = graph_->centre_of(graph_->node_of(scene.selected()));
    // As much of the graph as fits, rather than the emptiness around its end.
    const ImVec2 half = ImMin(camera_.screen.size(), graph_->size()) / 2;
    camera_.centre = ImClamp(camera_.centre, half, graph_->size() - half);
    revealed_ = scene.selected();
  }

  void reveal(size_t node) {
    const ImVec2 reach = ImMax((camera_.screen.size() / camera_.scale - LayerGraph::kNodeSize) / 2 -
                                   ImVec2(16, LayerGraph::kRankHeight),
                               {0, 0});
    camera_.centre =
        ImClamp(camera_.centre, graph_->centre_of(node) - reach, graph_->centre_of(node) + reach);
  }

  void magnify(float factor, ImVec2 around) {
    const float scale = std::clamp(camera_.scale * factor, least_scale(), kLargestScale);
    camera_.centre = around + (camera_.centre - around) * (camera_.scale / scale);
    camera_.scale = scale;
  }

  /// Returns whether there was a click that was no drag.
  bool follow_pointer(Scene& scene) {
    const bool is_released = ImGui::InvisibleButton("##graph", camera_.screen.size());
    if (ImGui::IsItemActive() && ImGui::IsMouseDragging(ImGuiMouseButton_Left)) {
      camera_.centre -= ImGui::GetIO().MouseDelta / camera_.scale;
      ImGui::SetMouseCursor(ImGuiMouseCursor_ResizeAll);
    }
    if (ImGui::IsItemHovered()) {
      scene.frame.zooms_in = scene.frame.pans_vertically = true;
      scene.frame.zooms_out = camera_.scale > least_scale();
      if (scene.magnification != 1)
        magnify(static_cast<float>(scene.magnification), camera_.to_graph(ImGui::GetMousePos()));
    }
    camera_.centre = ImClamp(camera_.centre, {0, 0}, graph_->size());
    return is_released && !ImGui::IsMouseDragPastThreshold(ImGuiMouseButton_Left);
  }

  /// To the nearest of these nodes that is a layer.
  void move_along(Scene& scene, size_t from, std::vector<size_t> nodes) const {
    std::erase_if(nodes, [&](size_t node) { return !graph_->nodes()[node].layer; });
    if (nodes.empty()) return;
    const auto distance = [&](size_t node) {
      return ImLengthSqr(graph_->centre_of(node) - graph_->centre_of(from));
    };
    scene.select(graph_->nodes()[std::ranges::min(nodes, {}, distance)].layer.value());
  }

  /// The whole depth at a glance, with each stretch in the colour of its worst layer. It scrolls.
  void draw_strip(Scene& scene, Rectangle area) {
    ImDrawList& canvas = *ImGui::GetWindowDrawList();
    const size_t ranks = heat_of_rank_.size();
    const size_t bands = std::clamp<size_t>(static_cast<size_t>(area.size().y / 2), 1, ranks);
    const auto y_at = [&](float share) {
      return std::floor(area.min.y + area.size().y * std::clamp(share, 0.0F, 1.0F));
    };
    const auto edge_of = [&](size_t band) {
      return y_at(static_cast<float>(band) / static_cast<float>(bands));
    };
    for (size_t band = 0; band < bands; ++band) {
      const size_t first = band * ranks / bands;
      const double heat = std::ranges::max(
          std::span(heat_of_rank_).subspan(first, (band + 1) * ranks / bands - first));
      canvas.AddRectFilled({area.min.x, edge_of(band)}, {area.max.x, edge_of(band + 1)},
                           packed(heat_colour(heat)));
    }
    const float top = y_at(camera_.to_graph(camera_.screen.min).y / graph_->size().y);
    const float bottom = y_at(camera_.to_graph(camera_.screen.max).y / graph_->size().y);
    canvas.AddRect({area.min.x - 2, top - 2}, {area.max.x + 2, bottom + 2},
                   packed(palette().accent), 3, 1.5F);

    ImGui::SetCursorScreenPos(area.min);
    ImGui::InvisibleButton("##strip", area.size());
    scene.frame.mark_item("graph:strip");
    if (!ImGui::IsItemActive())
      return explain_item(
          "The whole graph, coloured by its worst layer at each depth. Click or drag to go there.");
    camera_.centre.y = (ImGui::GetMousePos().y - area.min.y) / area.size().y * graph_->size().y;
    const auto rank = static_cast<size_t>(std::clamp(camera_.centre.y / LayerGraph::kRankHeight,
                                                     0.0F, static_cast<float>(ranks - 1)));
    if (const std::vector<size_t>& nodes = graph_->ranks()[rank]; !nodes.empty()) {
      const float reach = camera_.screen.size().x / camera_.scale / 3;
      camera_.centre.x = std::clamp(camera_.centre.x, graph_->centre_of(nodes.front()).x - reach,
                                    graph_->centre_of(nodes.back()).x + reach);
    }
  }

  void describe(const Scene& scene, const LayerGraph::Node& node) const {
    const size_t index = node.layer.value();
    const std::string folded =
        node.layers > 1 ? std::format("{}: double-click to unfold. Its worst layer is\n", node.name)
                        : "";
    const LayerResult& layer = scene.analysis.layers[index];
    ImGui::SetMouseCursor(ImGuiMouseCursor_Hand);
    tooltip(folded + std::format("{}\n{} · {}\n{}: {}", layer.tensor, layer.op_type,
                                 quantscope::describe(layer.distribution.shape), metric_->title,
                                 ratings_[index] ? ratings_[index]->text : "not measured"));
  }

  std::vector<const Metric*> metrics_;
  const Metric* metric_ = nullptr;
  std::optional<LayerGraph> graph_;
  bool is_outdated_ = true;
  Folding folding_ = Folding::none;
  std::set<std::string> unfolded_;
  std::vector<std::optional<Rating>> ratings_;
  std::vector<double> heat_of_rank_;
  Camera camera_;
  std::optional<size_t> revealed_;
};

}  // namespace

std::unique_ptr<View> make_graph_view(const Scene& scene) {
  return std::make_unique<GraphView>(scene);
}

}  // namespace quantscope::viewer
