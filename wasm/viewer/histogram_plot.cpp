#include "wasm/viewer/histogram_plot.h"

#include <implot.h>

#include <algorithm>
#include <cmath>
#include <format>
#include <limits>
#include <optional>
#include <string>
#include <vector>

#include "wasm/viewer/figure_text.h"
#include "wasm/viewer/theme.h"
#include "wasm/viewer/widgets.h"

namespace quantscope {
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
Range extent_of(const Histograms& histograms) {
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

void draw_limits(const Range& limits) {
  const float top = ImPlot::GetPlotPos().y;
  const float bottom = top + ImPlot::GetPlotSize().y;
  for (const double limit : {limits.min, limits.max}) {
    if (!ImPlot::GetPlotLimits().X.Contains(limit)) continue;
    const float x = ImPlot::PlotToPixels(limit, 1).x;
    dashed_line(*ImPlot::GetPlotDrawList(), {x, top}, {x, bottom}, palette().text);
  }
}

void draw_plot(const Histograms& histograms, const std::optional<Range>& limits, bool logarithmic) {
  const double floor = logarithmic ? kLogarithmicFloor : 0;
  const Outline reference(histograms.reference, floor);
  const Outline candidate(histograms.candidate, floor);
  const double peak =
      std::max({std::ranges::max(reference.y), std::ranges::max(candidate.y), 10.0});
  const Range extent = extent_of(histograms);

  ImPlot::SetupAxes("Value", "Elements", ImPlotAxisFlags_NoGridLines | ImPlotAxisFlags_NoHighlight,
                    ImPlotAxisFlags_NoHighlight);
  ImPlot::SetupAxisScale(ImAxis_Y1, logarithmic ? ImPlotScale_Log10 : ImPlotScale_Linear);
  ImPlot::SetupAxisFormat(ImAxis_Y1, format_count);
  if (logarithmic) set_up_decades(peak);
  ImPlot::SetupAxesLimits(extent.min, extent.max, floor, peak * (logarithmic ? 2 : 1.05),
                          ImPlotCond_Always);

  ImPlotSpec area;
  area.FillColor = faded(palette().reference, kReferenceOpacity);
  ImPlot::PlotShaded("reference", reference.x.data(), reference.y.data(), reference.size(), floor,
                     area);
  ImPlotSpec line;
  line.LineColor = palette().candidate;
  line.LineWeight = 1.5F;
  ImPlot::PlotLine("candidate", candidate.x.data(), candidate.y.data(), candidate.size(), line);
  if (limits) draw_limits(*limits);

  if (ImPlot::IsPlotHovered()) {
    const double value = ImPlot::GetPlotMousePos().x;
    tooltip(std::format("Elements near {}\nReference: {}\nCandidate: {}", figure_text(value),
                        count_at(histograms.reference, value),
                        count_at(histograms.candidate, value)));
  }
}

}  // namespace

void HistogramPlot::draw(Scene& scene, const Distribution& distribution, float height) {
  const Histograms& histograms = distribution.histograms;
  if (histograms.reference.counts.empty() && histograms.candidate.counts.empty()) {
    wrapped_text("There is no histogram: this tensor has no finite values.", palette().muted);
    return;
  }
  const auto limits = distribution.storage ? distribution.storage->limits : std::nullopt;

  ImGui::PushFont(nullptr, kSmallSize);
  ImPlot::PushStyleVar(ImPlotStyleVar_MinorAlpha, logarithmic_ ? 1.0F : 0.0F);
  if (ImPlot::BeginPlot("##histograms", {-1, height}, ImPlotFlags_CanvasOnly)) {
    draw_plot(histograms, limits, logarithmic_);
    scene.landmarks["histograms"] = {ImPlot::GetPlotPos(),
                                     ImPlot::GetPlotPos() + ImPlot::GetPlotSize()};
    ImPlot::EndPlot();
  }
  ImPlot::PopStyleVar();
  ImGui::PushStyleColor(ImGuiCol_Text, palette().muted);
  ImGui::Checkbox("Log scale", &logarithmic_);
  ImGui::PopStyleColor();
  scene.mark_item("log-scale");
  legend_entry(Swatch::area, faded(palette().reference, kReferenceOpacity), "Reference",
               "The reference's values, over all samples.");
  legend_entry(Swatch::line, palette().candidate, "Candidate",
               "The candidate's values, dequantized, over all samples.");
  if (limits) {
    legend_entry(Swatch::rule, palette().text, "Limits",
                 "The least and the greatest value that the candidate can store here.");
  }
  ImGui::PopFont();
}

}  // namespace quantscope
