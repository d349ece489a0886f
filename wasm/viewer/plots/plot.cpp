#include "wasm/viewer/plots/plot.h"

#include <imgui_internal.h>

#include <algorithm>
#include <cmath>

#include "wasm/viewer/style/theme.h"
#include "wasm/viewer/style/widgets.h"

namespace quantscope::viewer {
namespace {

/// Under this, items are drawn as plain pixels, of which there are fewer.
constexpr float kDensePixels = 3;

Rectangle plot_area() {
  return {ImPlot::GetPlotPos(), ImPlot::GetPlotPos() + ImPlot::GetPlotSize()};
}

/// The plot's draw list, clipped to its area.
class Clipped {
 public:
  Clipped() { ImPlot::PushPlotClipRect(); }
  Clipped(const Clipped&) = delete;
  Clipped& operator=(const Clipped&) = delete;
  ~Clipped() { ImPlot::PopPlotClipRect(); }

  ImDrawList* operator->() const { return ImPlot::GetPlotDrawList(); }
};

/// Of points that fall into one column of pixels, the highest and the lowest make the line.
void add_thinned(std::vector<ImVec2>& line, ImVec2 point) {
  const size_t size = line.size();
  if (size < 2 || point.x - line[size - 2].x >= 1.5F) {
    line.push_back(point);
    return;
  }
  const bool falls = line[size - 2].y < line[size - 1].y;
  ImVec2& top = line[size - (falls ? 2 : 1)];
  ImVec2& bottom = line[size - (falls ? 1 : 2)];
  top.y = std::min(top.y, point.y);
  bottom.y = std::max(bottom.y, point.y);
}

}  // namespace

Plot::Plot(Scene& scene, const char* name, float height) : scene_(scene), name_(name) {
  ImGui::PushFont(nullptr, kSmallSize);
  is_open_ = ImPlot::BeginPlot(name, {-1, height}, ImPlotFlags_CanvasOnly);
}

Plot::~Plot() {
  if (is_open_) {
    const Rectangle area = plot_area();
    ImPlot::EndPlot();
    scene_.frame.mark(name_, area);
  }
  ImGui::PopFont();
}

void set_up_axis(ImAxis axis, const char* label, Range limits, bool has_grid) {
  ImPlot::SetupAxis(axis, label,
                    ImPlotAxisFlags_NoHighlight | (has_grid ? 0 : ImPlotAxisFlags_NoGridLines));
  ImPlot::SetupAxisLimits(axis, limits.min, limits.max, ImPlotCond_Always);
}

Range with_margin(Range range) {
  const double margin = range.max > range.min ? (range.max - range.min) / 20
                                              : std::max(std::abs(range.max) / 20, 0.5);
  return {range.min - margin, range.max + margin};
}

int round_step(double step) {
  for (int power = 1;; power *= 10) {
    for (const int digit : {1, 2, 5}) {
      if (digit * power >= step) return digit * power;
    }
  }
}

void Ticks::add(double value, std::string label) {
  values.push_back(value);
  labels.push_back(std::move(label));
}

void Ticks::set_up(ImAxis axis) const {
  std::vector<const char*> texts;
  texts.reserve(labels.size());
  for (const std::string& label : labels) texts.push_back(label.c_str());
  ImPlot::SetupAxisTicks(axis, values.data(), static_cast<int>(values.size()), texts.data());
}

void Zoom::show(double start, double length) {
  if (length >= whole_.max - whole_.min) return reset();
  part_.min = std::clamp(start, whole_.min, whole_.max - length);
  part_.max = part_.min + length;
}

void Zoom::magnify(double factor, double around) {
  const double old_length = part_.max - part_.min;
  const double length = std::max(old_length / factor, least_);
  show(around - (around - part_.min) * length / old_length, length);
}

void Zoom::reveal(double x) {
  const double length = part_.max - part_.min;
  if (x < part_.min || x > part_.max) show(x - length / 2, length);
}

void Zoom::follow_pointer(Scene& scene) {
  const ImGuiIO& io = ImGui::GetIO();
  const bool is_hovered = ImPlot::IsPlotHovered();
  if (ImGui::IsMouseClicked(ImGuiMouseButton_Left)) is_dragged_ = is_hovered;
  if (is_dragged_ && ImGui::IsMouseDragging(ImGuiMouseButton_Left)) {
    const double length = part_.max - part_.min;
    show(part_.min - length * io.MouseDelta.x / ImPlot::GetPlotSize().x, length);
  }
  if (!is_hovered) return;
  scene.frame.zooms_in = true;
  scene.frame.zooms_out = !is_whole();
  if (scene.magnification != 1) magnify(scene.magnification, ImPlot::GetPlotMousePos().x);
  if (ImGui::IsMouseDoubleClicked(ImGuiMouseButton_Left)) reset();
}

IndexAxis::IndexAxis(size_t count, int first)
    : zoom({first - 0.5, first - 0.5 + static_cast<double>(count)}, 8),
      count_(count),
      first_(first) {}

void IndexAxis::set_up(const char* label) const {
  constexpr double kPixelsPerTick = 52;
  const Range part = zoom.part();
  set_up_axis(ImAxis_X1, label, part, /*has_grid=*/false);
  const int step = round_step((part.max - part.min) * kPixelsPerTick / ImGui::GetWindowWidth());
  Ticks ticks;
  for (int at = step * static_cast<int>(std::ceil(part.min / step)); at <= part.max; at += step) {
    ticks.add(at, std::to_string(at));
  }
  ticks.set_up(ImAxis_X1);
}

float IndexAxis::pixels_per_item() const {
  return ImPlot::GetPlotSize().x / static_cast<float>(zoom.part().max - zoom.part().min);
}

std::pair<size_t, size_t> IndexAxis::visible() const {
  return {static_cast<size_t>(std::max(zoom.part().min - first_, 0.0)),
          std::min(static_cast<size_t>(zoom.part().max - first_ + 2), count_)};
}

Rectangle IndexAxis::band_of(size_t index) const {
  const float x = ImPlot::PlotToPixels(position_of(index), 1).x;
  const float half = std::clamp(pixels_per_item() / 2, 1.5F, 14.0F);
  return {{x - half, plot_area().min.y}, {x + half, plot_area().max.y}};
}

void IndexAxis::shade(size_t index, float opacity) const {
  const Rectangle band = band_of(index);
  // A thin band needs more colour to be seen.
  if (pixels_per_item() < 2 * kDensePixels) opacity *= 2.5F;
  Clipped()->AddRectFilled(band.min, band.max, packed(faded(palette().accent, opacity)), 4);
}

std::optional<size_t> IndexAxis::hovered(std::span<const float> heights) const {
  if (!ImPlot::IsPlotHovered()) return std::nullopt;
  const auto index_at = [&](double x) {
    return static_cast<size_t>(
        std::clamp(std::round(x - first_), 0.0, static_cast<double>(count_ - 1)));
  };
  const double x = ImPlot::GetPlotMousePos().x;
  size_t nearest = index_at(x);
  if (pixels_per_item() >= kDensePixels || heights.empty()) return nearest;
  const double reach = 2 * kDensePixels / pixels_per_item();
  float least = FLT_MAX;
  for (size_t i = index_at(x - reach); i <= index_at(x + reach); ++i) {
    const float distance =
        ImLengthSqr(ImPlot::PlotToPixels(position_of(i), heights[i]) - ImGui::GetMousePos());
    if (!(distance < least)) continue;
    least = distance;
    nearest = i;
  }
  return nearest;
}

bool IndexAxis::is_clicked() {
  return ImPlot::IsPlotHovered() && ImGui::IsMouseReleased(ImGuiMouseButton_Left) &&
         !ImGui::IsMouseDragPastThreshold(ImGuiMouseButton_Left) &&
         plot_area().contains(ImGui::GetIO().MouseClickedPos[ImGuiMouseButton_Left]);
}

void IndexAxis::draw_line(std::span<const float> heights, ImVec4 colour) const {
  const Clipped canvas;
  const float room = pixels_per_item();
  std::vector<ImVec2> line;
  const auto flush = [&] {
    canvas->AddPolyline(line.data(), static_cast<int>(line.size()), packed(colour),
                        room < kDensePixels ? 1.25F : 2);
    line.clear();
  };
  for (auto [i, end] = visible(); i < end; ++i) {
    if (std::isnan(heights[i])) {
      flush();
      continue;
    }
    const ImVec2 point = ImPlot::PlotToPixels(position_of(i), heights[i]);
    add_thinned(line, point);
    if (room >= 3 * kDensePixels) canvas->AddCircleFilled(point, 2.5F, packed(colour));
  }
  flush();
}

void IndexAxis::draw_dots(std::span<const float> heights, ImVec4 colour,
                          const std::vector<bool>* shown, bool hollow) const {
  const Clipped canvas;
  const float room = pixels_per_item();
  const ImVec2 half = {1.25F, 1.25F};
  for (auto [i, end] = visible(); i < end; ++i) {
    if (std::isnan(heights[i])) continue;
    const ImVec2 point = ImPlot::PlotToPixels(position_of(i), heights[i]);
    const ImU32 ink = packed(shown && !(*shown)[i] ? faded(colour, 0.2F) : colour);
    if (room < kDensePixels) {
      canvas->AddRectFilled(point - half, point + half, ink);
    } else if (hollow) {
      canvas->AddCircle(point, std::clamp(room / 2.5F, 2.5F, 4.0F), ink, 0, 1.25F);
    } else {
      canvas->AddCircleFilled(point, std::clamp(room / 2.5F, 2.0F, 4.0F), ink);
    }
  }
}

void IndexAxis::draw_spans(std::span<const float> lows, std::span<const float> highs,
                           ImVec4 colour) const {
  const Clipped canvas;
  const float half = std::clamp(pixels_per_item() * 0.35F, 0.5F, 10.0F);
  for (auto [i, end] = visible(); i < end; ++i) {
    if (std::isnan(lows[i]) || std::isnan(highs[i])) continue;
    canvas->AddRectFilled(ImPlot::PlotToPixels(position_of(i), highs[i]) - ImVec2(half, 0.5F),
                          ImPlot::PlotToPixels(position_of(i), lows[i]) + ImVec2(half, 0.5F),
                          packed(colour));
  }
}

void horizontal_rule(double height, ImVec4 colour) {
  if (!ImPlot::GetPlotLimits().Y.Contains(height)) return;
  const float y = ImPlot::PlotToPixels(0, height).y;
  dashed_line(*ImPlot::GetPlotDrawList(), {plot_area().min.x, y}, {plot_area().max.x, y}, colour);
}

void vertical_rule(double position, ImVec4 colour) {
  if (!ImPlot::GetPlotLimits().X.Contains(position)) return;
  const float x = ImPlot::PlotToPixels(position, 1).x;
  dashed_line(*ImPlot::GetPlotDrawList(), {x, plot_area().min.y}, {x, plot_area().max.y}, colour);
}

}  // namespace quantscope::viewer
