#include "wasm/viewer/workspace.h"

#include <imgui_internal.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/analysis/changes.h"
#include "wasm/viewer/blocks_view.h"
#include "wasm/viewer/graph/graph_view.h"
#include "wasm/viewer/inspector.h"
#include "wasm/viewer/metrics.h"
#include "wasm/viewer/plots/depth_chart.h"
#include "wasm/viewer/samples/samples_view.h"
#include "wasm/viewer/side_by_side.h"
#include "wasm/viewer/table/layer_table.h"
#include "wasm/viewer/unmatched_view.h"

namespace quantscope::viewer {
namespace {

/// Under this width the panels are stacked, and styles/workspace.css makes the canvas taller.
constexpr float kWideFrom = 860;
constexpr float kGap = 10;

int workspaces_opened = 0;

}  // namespace

Workspace::Workspace(Analysis analysis)
    : scene_(std::move(analysis)), serial_(++workspaces_opened) {
  if (scene_.analysis.layers.empty()) return;
  const Panel inspector = {"inspector", make_inspector(scene_)};
  layouts_[Page::graph] = {.main = {"graph", make_graph_view(scene_)}, .side = inspector};
  scene_.settings.metric = metrics_of(scene_).front()->key;
  if (scene_.is_survey()) {
    layouts_[Page::layers] = {.main = {"table", make_layer_table(scene_, survey_columns())},
                              .side = inspector};
    scene_.settings.page = Page::graph;
    scene_.settings.tab = Tab::weights;
    return;
  }
  layouts_[Page::layers] = {{"chart", make_depth_chart(scene_, /*baseline=*/false)},
                            {"table", make_layer_table(scene_, error_columns())},
                            inspector};
  if (!scene_.analysis.worst_samples.empty()) {
    layouts_[Page::samples] = {.main = {"samples", make_samples_view()}, .side = inspector};
  }
  if (std::shared_ptr<View> blocks = make_blocks_view(scene_))
    layouts_[Page::blocks] = {.main = {"blocks", std::move(blocks)}, .side = inspector};
  if (!scene_.analysis.unmatched.empty())
    layouts_[Page::unmatched] = {.main = {"unmatched", make_unmatched_view()}};
}

std::vector<Page> Workspace::pages() const {
  std::vector<Page> pages;
  for (const auto& [page, layout] : layouts_) pages.push_back(page);
  return pages;
}

void Workspace::set_baseline(Analysis baseline) {
  std::vector<std::optional<size_t>> indices = counterparts(baseline, scene_.analysis);
  scene_.baseline = {std::move(baseline), std::move(indices)};
  layouts_[Page::changes] = {{"chart", make_depth_chart(scene_, /*baseline=*/true)},
                             {"table", make_layer_table(scene_, change_columns())},
                             {"side-by-side", make_side_by_side()}};
}

bool Workspace::set(std::string_view key, const std::string& text) {
  if (key == "layer") {
    const std::optional<size_t> layer = scene_.find_layer(text);
    if (layer) scene_.select(*layer);
    return layer.has_value();
  }
  Settings wanted = scene_.settings;
  if (!wanted.set(key, text) || !layouts_.contains(wanted.page)) return false;
  if (key == "metric" && std::ranges::count(metrics_of(scene_), text, &Metric::key) == 0)
    return false;
  if (key == "op" && !text.empty() &&
      std::ranges::count(scene_.analysis.layers, text, &LayerResult::op_type) == 0)
    return false;
  if (std::exchange(scene_.settings, wanted).filter != wanted.filter) scene_.refilter();
  return true;
}

std::map<std::string, std::string> Workspace::state() const {
  std::map<std::string, std::string> state = scene_.settings.texts();
  if (!layouts_.empty()) state["layer"] = scene_.selected_layer().tensor;
  return state;
}

void Workspace::draw() {
  scene_.frame = {};
  scene_.planes.begin_frame();
  ImGui::SetNextWindowPos({0, 0});
  ImGui::SetNextWindowSize(ImGui::GetIO().DisplaySize);
  ImGui::PushStyleVar(ImGuiStyleVar_WindowPadding, {0, 0});
  ImGui::PushStyleVar(ImGuiStyleVar_WindowRounding, 0);
  ImGui::Begin(
      "workspace", nullptr,
      ImGuiWindowFlags_NoDecoration | ImGuiWindowFlags_NoMove | ImGuiWindowFlags_NoScrollWithMouse);
  ImGui::PopStyleVar(2);

  ImGui::PushID(serial_);
  const Layout& layout = layouts_.at(scene_.settings.page);
  ImGui::GetIO().DisplaySize.x >= kWideFrom ? draw_beside_each_other(layout) : draw_stacked(layout);
  ImGui::PopID();
  ImGui::End();
  scene_.magnification = 1;
}

void Workspace::draw_beside_each_other(const Layout& layout) {
  const ImVec2 display = ImGui::GetIO().DisplaySize;
  Rectangle main = {{0, 0}, display};
  if (layout.side.view) {
    main.max.x = std::floor(display.x * main_share_);
    draw_divider("divider:side", {{main.max.x, 0}, {main.max.x + kGap, display.y}}, &ImVec2::x,
                 main_share_);
  }
  if (layout.top.view) {
    const float bottom = std::floor(display.y * top_share_);
    main.min.y = bottom + kGap;
    draw_divider("divider:top", {{0, bottom}, {main.max.x, main.min.y}}, &ImVec2::y, top_share_);
    draw_panel(layout.top, {{0, 0}, {main.max.x, bottom}});
  }
  draw_panel(layout.main, main);
  if (layout.side.view) draw_panel(layout.side, {{main.max.x + kGap, 0}, display});
}

void Workspace::draw_stacked(const Layout& layout) {
  const ImVec2 display = ImGui::GetIO().DisplaySize;
  const float first = layout.top.view ? std::floor(display.y * 0.22F) : -kGap;
  const float second = layout.side.view ? std::floor(display.y * 0.5F) : display.y;
  if (layout.top.view) draw_panel(layout.top, {{0, 0}, {display.x, first}});
  draw_panel(layout.main, {{0, first + kGap}, {display.x, second}});
  if (layout.side.view) draw_panel(layout.side, {{0, second + kGap}, display});
}

void Workspace::draw_panel(const Panel& panel, Rectangle area) {
  scene_.frame.mark(panel.name, area);
  ImGui::SetCursorPos(area.min);
  ImGui::PushID(panel.view.get());
  if (ImGui::BeginChild(panel.name, area.size(), ImGuiChildFlags_Borders)) panel.view->draw(scene_);
  ImGui::EndChild();
  ImGui::PopID();
}

void Workspace::draw_divider(const char* name, Rectangle gap, float ImVec2::* direction,
                             float& share) {
  ImGui::SetCursorPos(gap.min);
  ImGui::InvisibleButton(name, gap.size());
  scene_.frame.mark_item(name);
  if (!ImGui::IsItemHovered() && !ImGui::IsItemActive()) return;
  ImGui::SetMouseCursor(direction == &ImVec2::x ? ImGuiMouseCursor_ResizeEW
                                                : ImGuiMouseCursor_ResizeNS);
  if (!ImGui::IsItemActive()) return;
  const ImGuiIO& io = ImGui::GetIO();
  share = std::clamp((io.MousePos.*direction - kGap / 2) / io.DisplaySize.*direction, 0.3F, 0.72F);
}

void Workspace::select_next_worst(bool forwards) {
  std::vector<const LayerResult*> ranked = rank_layers(scene_.analysis);
  const auto index_of = [&](const LayerResult* layer) {
    return static_cast<size_t>(layer - scene_.analysis.layers.data());
  };
  std::erase_if(ranked, [&](const LayerResult* layer) { return !scene_.shown()[index_of(layer)]; });
  if (ranked.empty()) return;
  const size_t place = std::ranges::find(ranked, &scene_.selected_layer()) - ranked.begin();
  const size_t next = (place + (forwards ? 1 : ranked.size() - 1)) % ranked.size();
  scene_.select(index_of(ranked[place == ranked.size() ? 0 : next]));
}

std::optional<std::string> Workspace::press_key(std::string_view key) {
  if (layouts_.empty()) return std::nullopt;
  if (key.size() == 1 && key[0] >= '1' && static_cast<size_t>(key[0] - '1') < layouts_.size()) {
    scene_.settings.page = pages()[key[0] - '1'];
  } else if (key == "w") {
    scene_.select(prime_suspect(scene_.analysis) - scene_.analysis.layers.data());
  } else if (key == "n" || key == "p") {
    select_next_worst(key == "n");
  } else if (key == "e") {
    main_share_ = main_share_ > 0.5F ? 0.36F : 0.63F;
  } else if (key == "Escape" && ImGui::GetCurrentContext() &&
             ImGui::IsPopupOpen("", ImGuiPopupFlags_AnyPopup)) {
    ImGui::ClosePopupToLevel(0, false);
  } else {
    const Layout& layout = layouts_.at(scene_.settings.page);
    for (const Panel* panel : {&layout.top, &layout.main, &layout.side}) {
      if (panel->view && panel->view->press_key(scene_, key)) return panel->name;
    }
    return std::nullopt;
  }
  return layouts_.at(scene_.settings.page).main.name;
}

}  // namespace quantscope::viewer
