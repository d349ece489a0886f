#include "wasm/viewer/controls.h"

#include <imgui_internal.h>

#include <algorithm>
#include <format>

#include "wasm/viewer/style/fonts.h"
#include "wasm/viewer/style/theme.h"
#include "wasm/viewer/style/widgets.h"

namespace quantscope::viewer {
namespace {

constexpr float kButtonHeight = 22;
constexpr float kButtonPadding = 8;
constexpr float kTabHeight = 26;

void draw_chevron(ImVec2 centre, ImVec2 direction, ImVec4 colour) {
  const ImVec2 across = ImVec2(direction.y, direction.x) * 4;
  const ImVec2 points[] = {centre - direction * 2 + across, centre + direction * 2,
                           centre - direction * 2 - across};
  ImGui::GetWindowDrawList()->AddPolyline(points, 3, packed(colour), 1.5F);
}

bool step_button(Scene& scene, const std::string& name, float direction, bool is_enabled) {
  const float side = ImGui::GetFrameHeight();
  ImGui::BeginDisabled(!is_enabled);
  const bool is_clicked = ImGui::Button(direction < 0 ? "##previous" : "##next", {side, side});
  ImGui::EndDisabled();
  draw_chevron(ImGui::GetItemRectMin() + ImVec2(side, side) / 2, {direction, 0},
               faded(palette().text, is_enabled ? 1 : 0.3F));
  scene.frame.mark_item(name + (direction < 0 ? ":previous" : ":next"));
  return is_clicked;
}

std::optional<size_t> list_entries(Scene& scene, const std::string& name, size_t count,
                                   size_t current,
                                   const std::function<std::string(size_t)>& label_of) {
  std::optional<size_t> chosen;
  ImGuiListClipper clipper;
  clipper.Begin(static_cast<int>(count));
  if (ImGui::IsWindowAppearing()) clipper.IncludeItemByIndex(static_cast<int>(current));
  while (clipper.Step()) {
    for (int row = clipper.DisplayStart; row < clipper.DisplayEnd; ++row) {
      const auto index = static_cast<size_t>(row);
      ImGui::PushID(row);
      if (ImGui::Selectable("##entry", index == current)) chosen = index;
      ImGui::PopID();
      if (index == current && ImGui::IsWindowAppearing()) ImGui::SetScrollHereY();
      scene.frame.mark_item(std::format("{}:{}", name, index));
      ImGui::SameLine(0, 0);
      text(fitted(label_of(index), 280));
    }
  }
  return chosen;
}

}  // namespace

float button_width(const char* label) {
  ImGui::PushFont(nullptr, kSmallSize);
  const float width = std::max(width_of(label) + 2 * kButtonPadding, kButtonHeight);
  ImGui::PopFont();
  return width;
}

void align_right(float width) {
  const float start = ImGui::GetCursorScreenPos().x + ImGui::GetContentRegionAvail().x - width;
  if (ImGui::GetItemRectMax().x + kButtonPadding <= start) ImGui::SameLine();
  ImGui::SetCursorScreenPos({start, ImGui::GetCursorScreenPos().y});
}

bool button(Scene& scene, const std::string& name, const char* label, std::string_view explanation,
            bool is_on) {
  const float width = button_width(label);
  ImGui::PushFont(nullptr, kSmallSize);
  ImGui::PushStyleColor(ImGuiCol_Text, is_on ? palette().accent : palette().text);
  ImGui::PushStyleColor(ImGuiCol_Button, is_on ? faded(palette().accent, 0.16F)
                                               : ImGui::GetStyle().Colors[ImGuiCol_Button]);
  ImGui::PushID(name.c_str());
  const bool is_clicked = ImGui::Button(label, {width, kButtonHeight});
  ImGui::PopID();
  ImGui::PopStyleColor(2);
  ImGui::PopFont();
  scene.frame.mark_item(name);
  if (ImGui::IsItemHovered()) ImGui::SetMouseCursor(ImGuiMouseCursor_Hand);
  explain_item(explanation);
  return is_clicked;
}

std::optional<size_t> tab_strip(Scene& scene, const std::string& name,
                                std::span<const Option> options, size_t current) {
  ImDrawList& canvas = *ImGui::GetWindowDrawList();
  const ImVec2 corner = ImGui::GetCursorScreenPos();
  const float room = ImGui::GetContentRegionAvail().x;
  canvas.AddLineH(corner.x, corner.x + room, corner.y + kTabHeight - 1, packed(palette().border));

  ImGui::PushFont(medium_font(), kBodySize - 1);
  float labels = 0;
  for (const Option& option : options) labels += width_of(option.label);
  const float padding =
      std::clamp((room - labels) / static_cast<float>(2 * options.size()), 2.0F, 10.0F);
  std::optional<size_t> clicked;
  for (size_t i = 0; i < options.size(); ++i) {
    if (i > 0) ImGui::SameLine(0, 0);
    const Option& option = options[i];
    if (ImGui::InvisibleButton(option.label, {width_of(option.label) + 2 * padding, kTabHeight}))
      clicked = i;
    const Rectangle area = {ImGui::GetItemRectMin(), ImGui::GetItemRectMax()};
    const ImVec4 resting = ImGui::IsItemHovered() ? palette().text : palette().muted;
    canvas.AddText(area.min + ImVec2(padding, 3), packed(i == current ? palette().accent : resting),
                   option.label);
    if (i == current)
      canvas.AddRectFilled({area.min.x, area.max.y - 2}, area.max, packed(palette().accent));
    scene.frame.mark_item(std::format("{}:{}", name, option.key));
    if (ImGui::IsItemHovered()) ImGui::SetMouseCursor(ImGuiMouseCursor_Hand);
    if (i != current) explain_item(option.explanation);
  }
  ImGui::PopFont();
  return clicked;
}

std::optional<size_t> picker(Scene& scene, const std::string& name, float width, size_t count,
                             size_t current, const std::function<std::string(size_t)>& label_of) {
  constexpr float kGap = 2;
  std::optional<size_t> chosen;
  ImGui::PushID(name.c_str());
  ImGui::PushFont(nullptr, kSmallSize);
  ImGui::PushStyleVarY(ImGuiStyleVar_FramePadding, (kButtonHeight - kSmallSize) / 2);
  ImGui::BeginGroup();
  if (step_button(scene, name, -1, current > 0)) chosen = current - 1;
  ImGui::SameLine(0, kGap);

  const ImVec2 size = {width - 2 * (kButtonHeight + kGap), kButtonHeight};
  const Rectangle area = {ImGui::GetCursorScreenPos(), ImGui::GetCursorScreenPos() + size};
  ImDrawList& canvas = *ImGui::GetWindowDrawList();
  ImGui::SetNextItemWidth(size.x);
  if (ImGui::BeginCombo("##list", "",
                        ImGuiComboFlags_NoArrowButton | ImGuiComboFlags_HeightLarge)) {
    if (const auto entry = list_entries(scene, name, count, current, label_of)) chosen = entry;
    ImGui::EndCombo();
  }
  const std::string label = fitted(label_of(current), size.x - kButtonHeight - 4);
  canvas.AddText(area.min + ImGui::GetStyle().FramePadding, packed(palette().text), label.c_str());
  draw_chevron(area.max - ImVec2(kButtonHeight, kButtonHeight) / 2, {0, 1}, palette().muted);
  scene.frame.mark(name, area);

  ImGui::SameLine(0, kGap);
  if (step_button(scene, name, 1, current + 1 < count)) chosen = current + 1;
  ImGui::EndGroup();
  ImGui::PopStyleVar();
  ImGui::PopFont();
  ImGui::PopID();
  return chosen;
}

}  // namespace quantscope::viewer
