#include "wasm/viewer/plots/histogram_plot.h"

#include <algorithm>
#include <cmath>
#include <format>
#include <limits>
#include <string>
#include <vector>

#include "wasm/viewer/controls.h"
#include "wasm/viewer/style/figure_text.h"
#include "wasm/viewer/style/glossary.h"
#include "wasm/viewer/style/theme.h"
#include "wasm/viewer/style/widgets.h"

namespace quantscope::viewer {
namespace {

/// Where an empty bin lies on the logarithmic scale: just under a count of one.
constexpr double kLogarithmicFloor = 0.5;
constexpr float kReferenceOpacity = 0.45F;

double edge_of(const Bins& bins, size_t index) {
  return bins.start + (static_cast<double>(index) * bins.width);
}

uint64_t count_at(const Bins& bins, double value) {
  const double index = std::floor((value - bins.start) / bins.width);
  const bool inside = index >= 0 && index < static_cast<double>(bins.counts.size());
  return inside ? bins.counts[static_cast<size_t>(index)] : 0;
}

/// A histogram's outline, from the floor on its left to the floor on its right.
struct Outline {
  std::vector<double> x;
  std::vector<double> y;

  Outline(const Bins& bins, double floor) {
    double height = floor;
    for (size_t i = 0; i <= bins.counts.size(); ++i) {
      const double next = i < bins.counts.size() ? static_cast<double>(bins.counts[i]) : 0;
      x.insert(x.end(), 2, edge_of(bins, i));
      y.push_back(height);
      height = std::max(next, floor);
      y.push_back(height);
    }
  }

  int size() const { return static_cast<int>(x.size()); }
};

/// The values that either side reaches, with a margin.
Range extent_of_bins(const Histograms& histograms) {
  Range extent = {std::numeric_limits<double>::max(), std::numeric_limits<double>::lowest()};
  for (const Bins* bins : {&histograms.reference, &histograms.candidate}) {
    if (bins->counts.empty()) continue;
    extent.min = std::min(extent.min, bins->start);
    extent.max = std::max(extent.max, edge_of(*bins, bins->counts.size()));
  }
  const double margin = 0.03 * (extent.max - extent.min);
  return {extent.min - margin, extent.max + margin};
}

/// 1500000 as "1.5M".
int format_count(double count, char* buffer, int size, void* /*data*/) {
  constexpr std::string_view kPrefixes = " kMGT";
  size_t prefix = 0;
  for (; count >= 1000 && prefix + 1 < kPrefixes.size(); ++prefix) count /= 1000;
  const std::string_view suffix = prefix > 0 ? kPrefixes.substr(prefix, 1) : "";
  char* end = std::format_to_n(buffer, size - 1, "{:g}{}", count, suffix).out;
  *end = '\0';
  return static_cast<int>(end - buffer);
}

/// In a plot this low, ImPlot's own ticks would skip three decades at a time.
void set_up_decades(double peak) {
  const int decades = static_cast<int>(std::log10(peak));
  const int stride = 1 + (decades / 6);
  std::vector<double> ticks;
  for (int power = 0; power <= decades; power += stride) ticks.push_back(std::pow(10.0, power));
  ImPlot::SetupAxisTicks(ImAxis_Y1, ticks.data(), static_cast<int>(ticks.size()));
}

/// A tick for each value that can be stored, or for every second, fourth... where they would blur.
/// Returns that stride, or 0 if there is no grid.
int draw_grid(const Storage& storage) {
  constexpr double kLeastPixels = 5;
  if (!storage.limits || !(storage.scale.value_or(0) > 0)) return 0;
  const ImPlotRange visible = ImPlot::GetPlotLimits().X;
  const double pixels = *storage.scale / visible.Size() * ImPlot::GetPlotSize().x;
  const double stride =
      std::exp2(std::clamp(std::ceil(std::log2(kLeastPixels / pixels)), 0.0, 30.0));
  const double step = stride * *storage.scale;
  if (!(pixels * stride >= kLeastPixels)) return 0;

  const double first = std::ceil(std::max(visible.Min, storage.limits->min) / step);
  const double count = std::min(visible.Max, storage.limits->max) / step - first;
  const float top = ImPlot::GetPlotPos().y;
  const float bottom = top + ImPlot::GetPlotSize().y;
  ImDrawList& canvas = *ImPlot::GetPlotDrawList();
  for (int tick = 0; tick <= count; ++tick) {
    const float x = ImPlot::PlotToPixels((first + tick) * step, 1).x;
    if (stride == 1) canvas.AddLineV(x, top, bottom, packed(faded(palette().muted, 0.15F)));
    canvas.AddLineV(x, bottom - 5, bottom, packed(faded(palette().text, 0.7F)));
  }
  return static_cast<int>(stride);
}

void draw_bins(const Histograms& histograms, Range extent, bool logarithmic) {
  const double floor = logarithmic ? kLogarithmicFloor : 0;
  const Outline reference(histograms.reference, floor);
  const Outline candidate(histograms.candidate, floor);
  const double peak =
      std::max({std::ranges::max(reference.y), std::ranges::max(candidate.y), 10.0});

  set_up_axis(ImAxis_X1, "Value", extent, /*has_grid=*/false);
  set_up_axis(ImAxis_Y1, "Elements", {floor, peak * (logarithmic ? 2 : 1.05)});
  ImPlot::SetupAxisScale(ImAxis_Y1, logarithmic ? ImPlotScale_Log10 : ImPlotScale_Linear);
  ImPlot::SetupAxisFormat(ImAxis_Y1, format_count);
  if (logarithmic) set_up_decades(peak);

  ImPlotSpec area;
  area.FillColor = faded(palette().reference, kReferenceOpacity);
  ImPlot::PlotShaded("reference", reference.x.data(), reference.y.data(), reference.size(), floor,
                     area);
  ImPlotSpec line;
  line.LineColor = palette().candidate;
  line.LineWeight = 1.25F;
  ImPlot::PlotLine("candidate", candidate.x.data(), candidate.y.data(), candidate.size(), line);
}

void describe_hovered(const Histograms& histograms) {
  const double value = ImPlot::GetPlotMousePos().x;
  const uint64_t reference = count_at(histograms.reference, value);
  tooltip(histograms.candidate.counts.empty()
              ? std::format("Elements near {}: {}", figure_text(value), reference)
              : std::format("Elements near {}\nReference: {}\nCandidate: {}", figure_text(value),
                            reference, count_at(histograms.candidate, value)));
}

}  // namespace

void HistogramPlot::draw(Scene& scene, const Histograms& histograms,
                         const std::optional<Storage>& storage, float height) {
  if (histograms.reference.counts.empty() && histograms.candidate.counts.empty()) {
    return placeholder(
        scene.analysis.provenance.redacted
            ? glossary::kRedacted
            : "There is no histogram: the samples were left out, or no value is finite.");
  }
  const Storage stored = storage.value_or(Storage{});
  Range extent = extent_of_bins(histograms);
  // A limit far outside would squeeze the values into a line, and is told in words anyway.
  if (const double length = extent.max - extent.min;
      stored.limits && stored.limits->max - stored.limits->min < 3 * length) {
    extent = {std::min(extent.min, stored.limits->min - 0.03 * length),
              std::max(extent.max, stored.limits->max + 0.03 * length)};
  }
  if (shown_ != &histograms || zoom_->whole() != extent)
    zoom_.emplace(extent, (extent.max - extent.min) / 32);
  shown_ = &histograms;

  const ImVec2 corner = ImGui::GetCursorScreenPos();
  int grid_stride = 0;
  if (const Plot plot(scene, name_, height); plot) {
    draw_bins(histograms, zoom_->part(), logarithmic_);
    grid_stride = draw_grid(stored);
    if (stored.limits) {
      vertical_rule(stored.limits->min, palette().text);
      vertical_rule(stored.limits->max, palette().text);
    }
    if (ImPlot::IsPlotHovered()) describe_hovered(histograms);
    zoom_->follow_pointer(scene);
  }
  draw_legend(scene, histograms, stored, grid_stride);
  scene.frame.add_figure_since("Distribution", corner);
}

void HistogramPlot::draw_legend(Scene& scene, const Histograms& histograms, const Storage& storage,
                                int grid_stride) {
  if (button(scene,
             std::string_view(name_) == "histograms" ? "log-scale"
                                                     : std::format("{}:log-scale", name_),
             "Log", "Count on a logarithmic scale, which shows rare values.", logarithmic_)) {
    toggle_scale();
  }
  const ImVec4 area = faded(palette().reference, kReferenceOpacity);
  if (histograms.candidate.counts.empty()) {
    legend_entry(Swatch::area, area, "Values", "The tensor's values, dequantized.");
  } else {
    legend_entry(Swatch::area, area, "Reference", "The reference's values, over all samples.");
    legend_entry(Swatch::line, palette().candidate, "Candidate",
                 "The candidate's values, dequantized, over all samples.");
  }
  if (storage.limits) legend_entry(Swatch::rule, palette().text, "Limits", glossary::kLimits);
  if (grid_stride > 0) {
    legend_entry(Swatch::ticks, palette().text,
                 grid_stride == 1 ? "Grid" : std::format("Grid ×{}", grid_stride),
                 "The values that can be stored. With ×N, one tick stands for N steps: zoom in "
                 "with the wheel to see each.");
  }
}

}  // namespace quantscope::viewer
