#pragma once

#include <imgui.h>

#include <cstdint>
#include <functional>
#include <string>

namespace quantscope::viewer {

/// Font sizes, as the height of a line.
inline constexpr float kBodySize = 16;
inline constexpr float kSmallSize = 14;
inline constexpr float kHeadingSize = 18;

/// The colours of web/styles/theme.css, so that the canvas and the HTML cannot drift apart.
struct Palette {
  ImVec4 page;
  ImVec4 panel;
  ImVec4 border;
  ImVec4 text;
  ImVec4 muted;
  ImVec4 accent;
  ImVec4 warning;
  ImVec4 danger;
  ImVec4 good;
  ImVec4 accumulated;
  ImVec4 isolated;
  ImVec4 reference;
  ImVec4 candidate;
  /// From no error to the most, in steadily changing lightness.
  ImVec4 cool;
  ImVec4 warm;
  ImVec4 hot;
};

/// Styles Dear ImGui and ImPlot. `rgb_of` gives a colour, by its name in Palette, as 0xRRGGBB.
void apply_theme(const std::function<uint32_t(const std::string&)>& rgb_of);
const Palette& palette();

/// Each takes a number from 0 to 1.
ImVec4 heat_colour(double heat);
ImVec4 value_colour(double share);
/// Neutral at 0.5.
ImVec4 difference_colour(double share);
/// Black or white, whichever reads better on it.
ImVec4 ink_on(ImVec4 background);

inline ImVec4 faded(ImVec4 colour, float opacity) {
  return {colour.x, colour.y, colour.z, opacity};
}

inline ImU32 packed(ImVec4 colour) { return ImGui::ColorConvertFloat4ToU32(colour); }

}  // namespace quantscope::viewer
