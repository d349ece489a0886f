#include "wasm/viewer/widgets.h"

#include <algorithm>
#include <cmath>
#include <string>

#include "core/report/text.h"
#include "wasm/viewer/fonts.h"
#include "wasm/viewer/theme.h"

namespace quantscope {
namespace {

constexpr float kTooltipWidth = 320;
constexpr float kSwatchWidth = 16;
constexpr float kGapOnLine = 16;

float width_of(std::string_view content) {
  return ImGui::CalcTextSize(content.data(), content.data() + content.size()).x;
}

/// The longest end of `content`, in whole characters, that is at most `width` wide.
std::string_view ending_within(std::string_view content, float width) {
  size_t start = content.size();
  for (size_t next = start; next-- > 0;) {
    const bool continues_character = (content[next] & 0xc0) == 0x80;
    if (continues_character) continue;
    if (width_of(content.substr(next)) > width) break;
    start = next;
  }
  return content.substr(start);
}

void draw_swatch(Swatch swatch, ImVec4 colour, ImVec2 centre) {
  ImDrawList& canvas = *ImGui::GetWindowDrawList();
  const ImVec2 half = {kSwatchWidth / 2, 0};
  switch (swatch) {
    case Swatch::line: canvas.AddLine(centre - half, centre + half, packed(colour), 2); break;
    case Swatch::dot: canvas.AddCircleFilled(centre, 4, packed(colour)); break;
    case Swatch::rule: dashed_line(canvas, centre - half, centre + half, colour); break;
    case Swatch::area:
      canvas.AddRectFilled(centre - ImVec2(7, 5), centre + ImVec2(7, 5), packed(colour), 2);
      break;
  }
}

}  // namespace

void text(std::string_view content) {
  ImGui::TextUnformatted(content.data(), content.data() + content.size());
}

void text(std::string_view content, ImVec4 colour) {
  ImGui::PushStyleColor(ImGuiCol_Text, colour);
  text(content);
  ImGui::PopStyleColor();
}

void wrapped_text(std::string_view content, ImVec4 colour) {
  ImGui::PushTextWrapPos();
  text(content, colour);
  ImGui::PopTextWrapPos();
}

void right_aligned_text(std::string_view content, ImVec4 colour, float width) {
  const float spare = width - width_of(content);
  ImGui::SetCursorPosX(ImGui::GetCursorPosX() + std::max(spare, 0.0F));
  text(content, colour);
}

void note(std::string_view content) {
  ImGui::SetCursorPosY(ImGui::GetCursorPosY() + 3);
  ImGui::PushFont(nullptr, kSmallSize);
  text(content, palette().muted);
  ImGui::PopFont();
}

void name_text(std::string_view name) {
  const std::string line = printable(name);
  const float width = ImGui::GetContentRegionAvail().x;
  if (width_of(line) <= width) {
    text(line);
  } else {
    text("…" + std::string(ending_within(line, width - width_of("…"))));
    explain_item(name);
  }
}

void heading(std::string_view content) {
  ImGui::PushFont(medium_font(), kHeadingSize);
  name_text(content);
  ImGui::PopFont();
}

void tooltip(std::string_view content) {
  if (!ImGui::BeginTooltip()) return;
  ImGui::PushFont(regular_font(), kBodySize);
  ImGui::PushTextWrapPos(kTooltipWidth);
  text(content, palette().text);
  ImGui::PopTextWrapPos();
  ImGui::PopFont();
  ImGui::EndTooltip();
}

void explain_item(std::string_view explanation) {
  if (ImGui::IsItemHovered()) tooltip(explanation);
}

void continue_line(float width) {
  const float right_edge = ImGui::GetCursorScreenPos().x + ImGui::GetContentRegionAvail().x;
  if (ImGui::GetItemRectMax().x + kGapOnLine + width <= right_edge) ImGui::SameLine(0, kGapOnLine);
}

void legend_entry(Swatch swatch, ImVec4 colour, std::string_view label,
                  std::string_view explanation) {
  const float spacing = ImGui::GetStyle().ItemInnerSpacing.x;
  continue_line(kSwatchWidth + spacing + width_of(label));
  ImGui::BeginGroup();
  ImGui::AlignTextToFramePadding();
  ImGui::SetCursorPosX(ImGui::GetCursorPosX() + kSwatchWidth + spacing);
  text(label, palette().muted);
  const ImVec2 to_swatch = {-spacing - (kSwatchWidth / 2), ImGui::GetTextLineHeight() / 2};
  draw_swatch(swatch, colour, ImGui::GetItemRectMin() + to_swatch);
  ImGui::EndGroup();
  explain_item(explanation);
}

void dashed_line(ImDrawList& canvas, ImVec2 from, ImVec2 to, ImVec4 colour) {
  constexpr float kDash = 3;
  const float length = std::hypot(to.x - from.x, to.y - from.y);
  const ImVec2 dash = (to - from) * (kDash / length);
  for (int i = 0; static_cast<float>(i + 1) * kDash <= length; i += 2) {
    const ImVec2 start = from + (dash * static_cast<float>(i));
    canvas.AddLine(start, start + dash, packed(colour));
  }
}

}  // namespace quantscope
