#include "wasm/viewer/style/theme.h"

#include <imgui_internal.h>
#include <implot.h>

#include <algorithm>

namespace quantscope::viewer {
namespace {

constexpr ImVec4 kClear = {0, 0, 0, 0};

Palette current_palette;

ImVec4 from_rgb(uint32_t rgb) {
  const auto channel = [&](int shift) { return static_cast<float>((rgb >> shift) & 0xff) / 255; };
  return {channel(16), channel(8), channel(0), 1};
}

ImVec4 between(ImVec4 first, ImVec4 middle, ImVec4 last, double share) {
  const auto place = static_cast<float>(2 * std::clamp(share, 0.0, 1.0));
  return place < 1 ? ImLerp(first, middle, place) : ImLerp(middle, last, place - 1);
}

void style_widgets(ImGuiStyle& style, const Palette& colours) {
  style.FontSizeBase = kBodySize;
  style.WindowPadding = {14, 12};
  style.WindowBorderSize = 0;
  style.WindowRounding = 6;
  style.ChildRounding = 10;
  style.PopupRounding = 6;
  style.FrameRounding = 4;
  style.FramePadding = {6, 3};
  style.ItemSpacing = {8, 6};
  style.ItemInnerSpacing = {6, 4};
  style.CellPadding = {6, 5};
  style.ScrollbarSize = 12;

  ImVec4* const slot = style.Colors;
  slot[ImGuiCol_Text] = colours.text;
  slot[ImGuiCol_TextDisabled] = colours.muted;
  slot[ImGuiCol_WindowBg] = colours.page;
  slot[ImGuiCol_ChildBg] = colours.panel;
  slot[ImGuiCol_PopupBg] = colours.panel;
  slot[ImGuiCol_Border] = colours.border;
  slot[ImGuiCol_Separator] = colours.border;
  slot[ImGuiCol_FrameBg] = slot[ImGuiCol_Button] = faded(colours.muted, 0.13F);
  slot[ImGuiCol_FrameBgHovered] = slot[ImGuiCol_ButtonHovered] = faded(colours.accent, 0.2F);
  slot[ImGuiCol_FrameBgActive] = slot[ImGuiCol_ButtonActive] = faded(colours.accent, 0.3F);
  slot[ImGuiCol_CheckboxSelectedBg] = colours.accent;
  slot[ImGuiCol_CheckMark] = colours.panel;
  slot[ImGuiCol_Header] = faded(colours.accent, 0.16F);
  slot[ImGuiCol_HeaderHovered] = faded(colours.accent, 0.1F);
  slot[ImGuiCol_HeaderActive] = faded(colours.accent, 0.2F);
  slot[ImGuiCol_TableHeaderBg] = colours.panel;
  slot[ImGuiCol_TableBorderStrong] = colours.border;
  slot[ImGuiCol_TableBorderLight] = faded(colours.border, 0.5F);
  slot[ImGuiCol_ScrollbarBg] = kClear;
  slot[ImGuiCol_ScrollbarGrab] = faded(colours.muted, 0.35F);
  slot[ImGuiCol_ScrollbarGrabHovered] = faded(colours.muted, 0.55F);
  slot[ImGuiCol_ScrollbarGrabActive] = faded(colours.muted, 0.7F);
}

void style_plots(ImPlotStyle& style, const Palette& colours) {
  style.PlotPadding = {0, 4};
  style.PlotMinSize = {100, 80};
  style.PlotBorderSize = 0;
  style.MinorAlpha = 1;  // ticks of our own count as minor
  style.MajorTickLen = {0, 0};
  style.MinorTickLen = {0, 0};

  ImVec4* const slot = style.Colors;
  slot[ImPlotCol_FrameBg] = kClear;
  slot[ImPlotCol_PlotBg] = kClear;
  slot[ImPlotCol_AxisText] = colours.muted;
  slot[ImPlotCol_AxisGrid] = faded(colours.border, 0.7F);
  slot[ImPlotCol_AxisBgHovered] = kClear;
  slot[ImPlotCol_AxisBgActive] = kClear;
}

}  // namespace

void apply_theme(const std::function<uint32_t(const std::string&)>& rgb_of) {
  const auto colour = [&](const char* name) { return from_rgb(rgb_of(name)); };
  current_palette = {.page = colour("page"),
                     .panel = colour("panel"),
                     .border = colour("border"),
                     .text = colour("text"),
                     .muted = colour("muted"),
                     .accent = colour("accent"),
                     .warning = colour("warning"),
                     .danger = colour("danger"),
                     .good = colour("good"),
                     .accumulated = colour("accumulated"),
                     .isolated = colour("isolated"),
                     .reference = colour("reference"),
                     .candidate = colour("candidate"),
                     .cool = colour("cool"),
                     .warm = colour("warm"),
                     .hot = colour("hot")};
  style_widgets(ImGui::GetStyle(), current_palette);
  style_plots(ImPlot::GetStyle(), current_palette);
}

const Palette& palette() { return current_palette; }

ImVec4 heat_colour(double heat) {
  // Squared, so that the layers with ordinary rounding error stay calm.
  return between(palette().cool, palette().warm, palette().hot, heat * heat);
}

ImVec4 value_colour(double share) {
  return ImPlot::SampleColormap(static_cast<float>(std::clamp(share, 0.0, 1.0)),
                                ImPlotColormap_Viridis);
}

ImVec4 difference_colour(double share) {
  return between(palette().accumulated, palette().cool, palette().isolated, share);
}

ImVec4 ink_on(ImVec4 background) {
  const float lightness = 0.3F * background.x + 0.59F * background.y + 0.11F * background.z;
  return lightness > 0.52F ? ImVec4(0.08F, 0.09F, 0.11F, 1) : ImVec4(1, 1, 1, 1);
}

}  // namespace quantscope::viewer
