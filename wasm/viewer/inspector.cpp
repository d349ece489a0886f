#include "wasm/viewer/inspector.h"

#include <algorithm>
#include <array>
#include <format>
#include <vector>

#include "core/report/language_sections.h"
#include "wasm/viewer/controls.h"
#include "wasm/viewer/style/theme.h"
#include "wasm/viewer/style/widgets.h"
#include "wasm/viewer/tabs/inspector_tabs.h"

namespace quantscope::viewer {
namespace {

struct TabKind {
  Tab tab;
  const char* label;
  std::string_view explanation;
  bool needs_comparison;
  std::unique_ptr<View> (*make)();
};

constexpr std::array kTabs = {
    TabKind{Tab::overview, "Overview", "Both distributions, and the error figures.", true,
            make_overview_tab},
    TabKind{Tab::channels, "Channels", "The error and the range of each channel.", true,
            make_channels_tab},
    TabKind{Tab::values, "Values", "Heat maps, a scatter and the worst elements.", true,
            make_values_tab},
    TabKind{Tab::weights, "Weights", "The layer's weights, and how they are stored.", false,
            make_weights_tab},
    TabKind{Tab::details, "Details", "The encoding, the nodes, and how the pair was made.", false,
            make_details_tab},
};

class Inspector final : public View {
 public:
  explicit Inspector(const Scene& scene) {
    for (const TabKind& kind : kTabs) {
      if (kind.needs_comparison && scene.is_survey()) continue;
      tabs_.push_back(kind.tab);
      options_.push_back(
          {kTabNames.at(static_cast<size_t>(kind.tab)), kind.label, kind.explanation});
      views_.push_back(kind.make());
    }
  }

  void draw(Scene& scene) override {
    const LayerResult& layer = scene.selected_layer();
    ImGui::PushStyleVarY(ImGuiStyleVar_ItemSpacing, 3);
    heading(layer.tensor);
    ImGui::PushFont(nullptr, kSmallSize);
    text(std::format("Layer {} · {}{}{}", scene.selected() + 1,
                     layer.role ? report::outline::role_text(layer) + " · " : "",
                     layer.op_type.empty() ? "" : layer.op_type + " · ",
                     describe(layer.distribution.shape)),
         palette().muted);
    ImGui::PopFont();
    ImGui::Spacing();
    ImGui::PopStyleVar();
    if (const auto clicked = tab_strip(scene, "tab", options_, current(scene)))
      scene.settings.tab = tabs_[*clicked];

    // The scroll bar lies in the panel's padding.
    const float padding = ImGui::GetStyle().WindowPadding.x;
    ImGui::SetCursorPosX(2);
    ImGui::PushStyleVar(ImGuiStyleVar_WindowPadding, {padding - 2, 4});
    const bool is_visible =
        ImGui::BeginChild(options_[current(scene)].label, {ImGui::GetWindowWidth() - 4, 0},
                          ImGuiChildFlags_AlwaysUseWindowPadding);
    ImGui::PopStyleVar();
    if (is_visible) {
      const float distance = std::exchange(pages_to_scroll_, 0.0F) * ImGui::GetWindowHeight();
      if (distance != 0) ImGui::SetScrollY(ImGui::GetScrollY() + distance);
      views_[current(scene)]->draw(scene);
    }
    ImGui::EndChild();
    scene.frame.add_figure("Inspector");
  }

  bool press_key(Scene& scene, std::string_view key) override {
    if (key == "[" || key == "]") {
      scene.settings.tab =
          tabs_[(current(scene) + (key == "]" ? 1 : tabs_.size() - 1)) % tabs_.size()];
    } else if (key == "j" || key == "k") {
      pages_to_scroll_ += key == "j" ? 0.4F : -0.4F;
    } else {
      return views_[current(scene)]->press_key(scene, key);
    }
    return true;
  }

 private:
  size_t current(const Scene& scene) const {
    const auto found = std::ranges::find(tabs_, scene.settings.tab);
    return found == tabs_.end() ? 0 : found - tabs_.begin();
  }

  std::vector<Tab> tabs_;
  std::vector<Option> options_;
  std::vector<std::unique_ptr<View>> views_;
  float pages_to_scroll_ = 0;
};

}  // namespace

std::unique_ptr<View> make_inspector(const Scene& scene) {
  return std::make_unique<Inspector>(scene);
}

}  // namespace quantscope::viewer
