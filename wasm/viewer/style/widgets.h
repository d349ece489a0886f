#pragma once

#include <imgui.h>

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace quantscope::viewer {

// These draw any text as it is, whereas Dear ImGui's own read "##" and "%" in it.

void text(std::string_view content);
void text(std::string_view content, ImVec4 colour);
void wrapped_text(std::string_view content, ImVec4 colour);
/// Against the right edge of a space this wide.
void right_aligned_text(std::string_view content, ImVec4 colour, float width);
/// Small and muted, to follow a heading on its line.
void note(std::string_view content);
float width_of(std::string_view content);
/// What does not fit is cut from the front, as names differ most at their end.
std::string fitted(std::string_view name, float width);
/// Likewise, but no two names are cut to the same text.
std::vector<std::string> fitted(std::span<const std::string_view> names, float width);
/// Fitted to what is left of the line, unless its label is given.
void name_text(std::string_view name, std::string_view label = {});
void heading(std::string_view content);
/// Over a plot or a table within a panel.
void subheading(std::string_view content, std::string_view explanation);
/// Why there is nothing to show.
void placeholder(std::string_view content);

void tooltip(std::string_view content);
/// A tooltip while the widget just drawn is hovered.
void explain_item(std::string_view explanation);

/// Stays on the line if `width` fits there.
void continue_line(float width);

enum class Swatch : uint8_t { line, dot, ring, area, rule, ticks };

/// One entry of a plot's legend, after whatever came before it on the line.
void legend_entry(Swatch swatch, ImVec4 colour, std::string_view label,
                  std::string_view explanation);

/// A colour scale between its two labels.
void scale_legend(std::string_view low, ImVec4 (*colour_at)(double), std::string_view high,
                  float width);

void dashed_line(ImDrawList& canvas, ImVec2 from, ImVec2 to, ImVec4 colour);

}  // namespace quantscope::viewer
