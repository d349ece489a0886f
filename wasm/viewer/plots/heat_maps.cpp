#include "wasm/viewer/plots/heat_maps.h"

#include <algorithm>
#include <cmath>
#include <format>
#include <limits>

#include "wasm/viewer/plots/plot.h"
#include "wasm/viewer/style/figure_text.h"
#include "wasm/viewer/style/glossary.h"
#include "wasm/viewer/style/theme.h"
#include "wasm/viewer/style/widgets.h"

namespace quantscope::viewer {
namespace {

constexpr float kGap = 8;
constexpr float kLargestSide = 260;

size_t divided_up(size_t count, size_t by) { return (count + by - 1) / by; }

double share_of(double value, Range range) {
  return range.max > range.min ? (value - range.min) / (range.max - range.min) : 0.5;
}

}  // namespace

HeatMaps::HeatMaps(Plane plane)
    : plane_(std::move(plane)),
      layout_(plane_.shape, plane_.axis),
      across_(divided_up(layout_.columns(), plane_.column_step)),
      down_(divided_up(layout_.rows(), plane_.row_step)),
      values_{std::numeric_limits<double>::max(), std::numeric_limits<double>::lowest()} {
  for (size_t cell = 0; cell < plane_.reference.size(); ++cell) {
    for (const double value : {plane_.reference[cell], plane_.candidate[cell]}) {
      if (std::isfinite(value))
        values_ = {std::min(values_.min, value), std::max(values_.max, value)};
    }
    const double gap = gap_between(plane_.reference[cell], plane_.candidate[cell]);
    if (std::isfinite(gap)) largest_gap_ = std::max(largest_gap_, gap);
  }
  if (const std::optional<Range>& whole = plane_.range)
    values_ = {std::min(values_.min, whole->min), std::max(values_.max, whole->max)};
  if (values_.min > values_.max) values_ = {0, 0};
  thin_points();
}

void HeatMaps::paint() {
  const auto texture_of = [&](auto value_at, Range range, ImVec4 (*colour_at)(double)) {
    std::vector<ImU32> pixels(across_ * down_);
    for (size_t cell = 0; cell < plane_.reference.size(); ++cell) {
      const double value = value_at(cell);
      pixels[cell] =
          packed(std::isfinite(value) ? colour_at(share_of(value, range)) : palette().danger);
    }
    return std::make_unique<Texture>(across_, down_, pixels);
  };
  const auto reference = [&](size_t cell) -> double { return plane_.reference[cell]; };
  const auto candidate = [&](size_t cell) -> double { return plane_.candidate[cell]; };
  textures_ = {texture_of(reference, values_, value_colour),
               texture_of(candidate, values_, value_colour),
               texture_of([&](size_t cell) { return candidate(cell) - reference(cell); },
                          {-largest_gap_, largest_gap_}, difference_colour)};
  painted_on_ = packed(palette().panel);
}

/// Of the points that would cover each other, one is enough.
void HeatMaps::thin_points() {
  constexpr size_t kSpots = 128;
  std::vector<bool> is_taken(kSpots * kSpots);
  for (size_t cell = 0; cell < plane_.reference.size(); ++cell) {
    const ImVec2 point = {plane_.reference[cell], plane_.candidate[cell]};
    if (!std::isfinite(point.x) || !std::isfinite(point.y)) continue;
    const auto spot_of = [&](float value) {
      return static_cast<size_t>(share_of(value, values_) * (kSpots - 1));
    };
    const size_t spot = spot_of(point.x) * kSpots + spot_of(point.y);
    if (!is_taken[spot]) points_.push_back(point);
    is_taken[spot] = true;
  }
}

std::optional<size_t> HeatMaps::cell_under_pointer(Rectangle area) const {
  if (!ImGui::IsWindowHovered() || !area.contains(ImGui::GetMousePos())) return std::nullopt;
  const ImVec2 share = (ImGui::GetMousePos() - area.min) / area.size();
  const size_t cell = static_cast<size_t>(share.y * static_cast<float>(down_)) * across_ +
                      static_cast<size_t>(share.x * static_cast<float>(across_));
  return cell < plane_.reference.size() ? std::optional(cell) : std::nullopt;
}

void HeatMaps::outline_cell(Rectangle area, size_t cell) const {
  const ImVec2 size = area.size() / ImVec2(static_cast<float>(across_), static_cast<float>(down_));
  const size_t row = cell / across_;
  const ImVec2 corner =
      area.min + size * ImVec2(static_cast<float>(cell % across_), static_cast<float>(row));
  ImDrawList& canvas = *ImGui::GetWindowDrawList();
  canvas.AddRect(corner - ImVec2(3, 3), corner + size + ImVec2(3, 3), IM_COL32_BLACK);
  canvas.AddRect(corner - ImVec2(2, 2), corner + size + ImVec2(2, 2), IM_COL32_WHITE);
}

void HeatMaps::describe_cell(size_t cell, const char* reference_name) const {
  const size_t offset = layout_
                            .offset(plane_.channel, cell / across_ * plane_.row_step,
                                    cell % across_ * plane_.column_step)
                            .value();
  const double reference = plane_.reference[cell];
  const double candidate = plane_.candidate[cell];
  tooltip(std::format("{}{}\n{}: {:.6g}\nCandidate: {:.6g}\nError: {:.3g}",
                      is_pooled() ? "The worst of the cell from " : "",
                      describe(coordinates_of(offset, plane_.shape)), reference_name, reference,
                      candidate, candidate - reference));
}

std::string HeatMaps::caption() const {
  if (element_count(plane_.shape) == 1) return "One element.";
  std::string sentence =
      layout_.is_wrapped()
          ? std::format("{} elements, in rows of {}.", element_count(plane_.shape),
                        layout_.columns())
          : std::format("{} rows of {} elements.", layout_.rows(), layout_.columns());
  if (is_pooled())
    sentence += std::format(" A cell shows the worst of {} × {}, or an extreme value.",
                            plane_.row_step, plane_.column_step);
  const auto has_no_number = [](float value) { return !std::isfinite(value); };
  if (std::ranges::any_of(plane_.candidate, has_no_number) ||
      std::ranges::any_of(plane_.reference, has_no_number)) {
    sentence += " Red is NaN or infinity.";
  }
  return sentence;
}

void HeatMaps::draw_maps(Scene& scene, const char* reference_name) {
  if (painted_on_ != packed(palette().panel)) paint();
  const ImVec2 corner = ImGui::GetCursorScreenPos();
  const float width =
      std::floor(std::min((ImGui::GetContentRegionAvail().x - 2 * kGap) / 3, kLargestSide));
  const float aspect = static_cast<float>(layout_.rows()) / static_cast<float>(layout_.columns());
  const ImVec2 size = {width, std::floor(width * std::clamp(aspect, 0.5F, 1.5F))};

  const std::array titles = {reference_name, "Candidate", "Error"};
  const std::array names = {"heat:reference", "heat:candidate", "heat:error"};
  const std::array explanations = {"The values that the candidate should have.",
                                   "The candidate's values, dequantized.",
                                   "The candidate's values less those that it should have."};
  std::array<Rectangle, 3> areas;
  std::optional<size_t> hovered;
  for (size_t map = 0; map < areas.size(); ++map) {
    if (map > 0) ImGui::SameLine(0, kGap);
    ImGui::BeginGroup();
    subheading(titles.at(map), explanations.at(map));
    ImGui::Dummy(size);
    const Rectangle& area = areas.at(map) = {ImGui::GetItemRectMin(), ImGui::GetItemRectMax()};
    ImGui::EndGroup();
    textures_.at(map)->draw(area);
    scene.frame.mark(names.at(map), area);
    if (const auto cell = cell_under_pointer(area)) hovered = cell;
  }
  scale_legend(figure_text(values_.min), value_colour, figure_text(values_.max), 2 * width + kGap);
  ImGui::SameLine(0, kGap);
  scale_legend(figure_text(0 - largest_gap_), difference_colour, figure_text(largest_gap_), width);
  ImGui::PushFont(nullptr, kSmallSize);
  wrapped_text(caption(), palette().muted);
  ImGui::PopFont();
  scene.frame.add_figure_since("Heat maps", corner);

  if (!hovered) return;
  for (const Rectangle& area : areas) outline_cell(area, *hovered);
  describe_cell(*hovered, reference_name);
}

void HeatMaps::draw_scatter(Scene& scene, const char* reference_name,
                            const std::optional<Range>& limits, float height) const {
  const ImVec2 corner = ImGui::GetCursorScreenPos();
  subheading("Scatter",
             "Each cell of the maps as a point. Off the diagonal lies the error: steps are "
             "rounding, a plateau is clipping, and another slope is a wrong scale.");
  const Range extent = with_margin(values_);
  if (limits && (limits->min >= extent.min || limits->max <= extent.max)) {
    legend_entry(Swatch::rule, palette().text, "Limits", glossary::kLimits);
  }
  if (const Plot plot(scene, "scatter", height); plot) {
    set_up_axis(ImAxis_X1, std::format("{} value", reference_name).c_str(), extent);
    set_up_axis(ImAxis_Y1, "Candidate value", extent);
    ImPlot::PushPlotClipRect();
    ImDrawList& canvas = *ImPlot::GetPlotDrawList();
    canvas.AddLine(ImPlot::PlotToPixels(extent.min, extent.min),
                   ImPlot::PlotToPixels(extent.max, extent.max), packed(palette().reference));
    const ImVec2 half = {1.25F, 1.25F};
    for (const ImVec2 point : points_) {
      const ImVec2 centre = ImPlot::PlotToPixels(point.x, point.y);
      canvas.AddRectFilled(centre - half, centre + half, packed(faded(palette().candidate, 0.75F)));
    }
    ImPlot::PopPlotClipRect();
    if (limits) {
      horizontal_rule(limits->min, palette().text);
      horizontal_rule(limits->max, palette().text);
    }
  }
  scene.frame.add_figure_since("Scatter", corner);
}

}  // namespace quantscope::viewer
