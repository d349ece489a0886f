#include "wasm/viewer/style/widgets.h"

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <string>

#include "core/report/layer_names.h"
#include "core/report/text.h"
#include "wasm/viewer/style/fonts.h"
#include "wasm/viewer/style/theme.h"

namespace quantscope::viewer {
namespace {

constexpr float kTooltipWidth = 320;
constexpr float kSwatchWidth = 16;
constexpr float kGapOnLine = 14;
/// Puts small text on the baseline of a heading.
constexpr float kSmallTextDrop = 3;

/// The longest end of `content`, in whole characters, that is at most `width` wide.
std::string_view ending_within(std::string_view content, float width) {
  size_t start = content.size();
  for (size_t next = start; next-- > 0;) {
    const bool continues_character = (content[next] & 0xc0) == 0x80;
    if (continues_character) continue;
    // CalcTextSize would round each character's width up.
    width -= ImGui::GetFont()
                 ->CalcTextSizeA(ImGui::GetFontSize(), FLT_MAX, 0, &content[next],
                                 content.data() + start)
                 .x;
    if (width < 0) break;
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
    case Swatch::ticks:
      for (const float x : {-5.0F, 0.0F, 5.0F})
        canvas.AddLineV(centre.x + x, centre.y - 3, centre.y + 3, packed(colour));
      break;
    case Swatch::ring: canvas.AddCircle(centre, 3.5F, packed(colour), 0, 1.25F); break;
    case Swatch::area:
      canvas.AddRectFilled(centre - ImVec2(7, 5), centre + ImVec2(7, 5), packed(colour), 2);
      break;
  }
}

}  // namespace

float width_of(std::string_view content) {
  return ImGui::CalcTextSize(content.data(), content.data() + content.size()).x;
}

std::string fitted(std::string_view name, float width) {
  std::string line = report::printable(name);
  if (width_of(line) <= width) return line;
  // What exporters and quantizers append to every name tells none from another.
  for (const std::string_view suffix :
       {"_DequantizeLinear_Output", "_QuantizeLinear_Output", "_quantized", "_output_0"}) {
    const std::string_view dots = line.ends_with("…") ? "…" : "";
    if (!line.ends_with(std::string(suffix) + std::string(dots))) continue;
    line.replace(line.size() - dots.size() - suffix.size(), std::string::npos, "…");
    if (width_of(line) <= width) return line;
  }
  return "…" + std::string(ending_within(line, width - width_of("…")));
}

std::vector<std::string> fitted(std::span<const std::string_view> names, float width) {
  return report::distinct_labels(names, [&](std::string_view prefix, std::string_view name) {
    return report::printable(prefix) + fitted(name, width - width_of(prefix));
  });
}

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
  ImGui::SetCursorPosY(ImGui::GetCursorPosY() + kSmallTextDrop);
  ImGui::PushFont(nullptr, kSmallSize);
  text(content, palette().muted);
  ImGui::PopFont();
}

void name_text(std::string_view name, std::string_view label) {
  const std::string line =
      label.empty() ? fitted(name, ImGui::GetContentRegionAvail().x) : std::string(label);
  text(line);
  if (line != name) explain_item(name);
}

void heading(std::string_view content) {
  ImGui::PushFont(medium_font(), kHeadingSize);
  name_text(content);
  ImGui::PopFont();
}

void subheading(std::string_view content, std::string_view explanation) {
  ImGui::PushFont(medium_font(), kBodySize);
  text(content);
  ImGui::PopFont();
  explain_item(explanation);
}

void placeholder(std::string_view content) {
  ImGui::Spacing();
  wrapped_text(content, palette().muted);
  ImGui::Spacing();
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
  ImGui::PushFont(nullptr, kSmallSize);
  continue_line(kSwatchWidth + spacing + width_of(label));
  ImGui::BeginGroup();
  ImGui::SetCursorPosY(ImGui::GetCursorPosY() + kSmallTextDrop);
  ImGui::SetCursorPosX(ImGui::GetCursorPosX() + kSwatchWidth + spacing);
  text(label, palette().muted);
  const ImVec2 to_swatch = {-spacing - (kSwatchWidth / 2), ImGui::GetTextLineHeight() / 2};
  draw_swatch(swatch, colour, ImGui::GetItemRectMin() + to_swatch);
  ImGui::EndGroup();
  ImGui::PopFont();
  explain_item(explanation);
}

void scale_legend(std::string_view low, ImVec4 (*colour_at)(double), std::string_view high,
                  float width) {
  constexpr int kSteps = 16;
  const float spacing = ImGui::GetStyle().ItemInnerSpacing.x;
  ImGui::PushFont(nullptr, kSmallSize);
  ImGui::BeginGroup();
  ImGui::SetCursorPosY(ImGui::GetCursorPosY() + kSmallTextDrop);
  const ImVec2 corner = ImGui::GetCursorScreenPos();
  const float length = std::max(width - width_of(low) - width_of(high) - 2 * spacing, 8.0F);
  const ImVec2 start = corner + ImVec2(width_of(low) + spacing, 3);
  ImDrawList& canvas = *ImGui::GetWindowDrawList();
  for (int step = 0; step < kSteps; ++step) {
    const auto edge = [&](int at) { return length * static_cast<float>(at) / kSteps; };
    const ImU32 left = packed(colour_at(static_cast<double>(step) / kSteps));
    const ImU32 right = packed(colour_at(static_cast<double>(step + 1) / kSteps));
    canvas.AddRectFilledMultiColor(start + ImVec2(edge(step), 0), start + ImVec2(edge(step + 1), 9),
                                   left, right, right, left);
  }
  canvas.AddRect(start, start + ImVec2(length, 9), packed(palette().border));
  const ImU32 ink = packed(palette().muted);
  canvas.AddText(corner, ink, low.data(), low.data() + low.size());
  canvas.AddText({start.x + length + spacing, corner.y}, ink, high.data(),
                 high.data() + high.size());
  ImGui::Dummy({width, kSmallSize});
  ImGui::EndGroup();
  ImGui::PopFont();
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

}  // namespace quantscope::viewer
