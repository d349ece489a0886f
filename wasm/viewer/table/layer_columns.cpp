#include "wasm/viewer/table/layer_columns.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <format>

#include "core/report/cells.h"
#include "core/report/language_sections.h"
#include "wasm/viewer/plots/sqnr_axis.h"
#include "wasm/viewer/style/figure_text.h"
#include "wasm/viewer/style/fonts.h"
#include "wasm/viewer/style/glossary.h"
#include "wasm/viewer/style/theme.h"
#include "wasm/viewer/style/widgets.h"

namespace quantscope::viewer {
namespace {

constexpr float kSqnrTextWidth = 56;

SortKey sqnr_key(const std::optional<ErrorFigures>& error) {
  const double db = sqnr_of(error);
  return std::isnan(db) ? SortKey() : SortKey(db);
}

SortKey text_key(std::string_view content) {
  return content.empty() ? SortKey() : SortKey(content);
}

void draw_figure(std::string_view content, Severity severity, float width = 0) {
  const std::array colours = {palette().text, palette().warning, palette().danger};
  ImGui::PushFont(severity == Severity::bad ? medium_font() : nullptr, 0);
  right_aligned_text(content, colours.at(static_cast<size_t>(severity)), width);
  ImGui::PopFont();
}

void draw_cell(const report::outline::Cell& cell) {
  draw_figure(text_of(cell),
              cell.tone == report::outline::Tone::bad ? Severity::bad : Severity::fine);
}

void draw_sqnr(LayerRow row, const std::optional<ErrorFigures>& error) {
  draw_figure(sqnr_text(error), row.scene.severity_of(error.value_or(ErrorFigures{})),
              kSqnrTextWidth);
}

void draw_sqnr_and_bar(LayerRow row, const std::optional<ErrorFigures>& error, ImVec4 colour) {
  const report::outline::Cell cell = report::outline::error_cell(error.value_or(ErrorFigures{}));
  const ImVec2 start = ImGui::GetCursorScreenPos() + ImVec2(kSqnrTextWidth + 8, 5);
  const float track = ImGui::GetContentRegionAvail().x - kSqnrTextWidth - 8;
  if (!cell.text.empty()) {
    ImDrawList& canvas = *ImGui::GetWindowDrawList();
    const float length = track * static_cast<float>(cell.bar);
    canvas.AddRectFilled(start, start + ImVec2(track, 6), packed(faded(palette().muted, 0.15F)), 2);
    if (length >= 1) canvas.AddRectFilled(start, start + ImVec2(length, 6), packed(colour), 2);
  }
  draw_sqnr(row, error);
}

/// A shape for the severity, as colour alone does not reach everyone.
void draw_number(LayerRow row) {
  ImDrawList& canvas = *ImGui::GetWindowDrawList();
  const ImVec2 centre =
      ImGui::GetCursorScreenPos() + ImVec2(ImGui::GetContentRegionAvail().x - 4, 8);
  const Severity severity = row.scene.severity_of(row.layer());
  if (severity == Severity::bad) {
    canvas.AddTriangleFilled(centre + ImVec2(0, -5), centre + ImVec2(5, 4), centre + ImVec2(-5, 4),
                             packed(palette().danger));
  } else if (severity == Severity::doubtful) {
    canvas.AddCircle(centre, 4, packed(palette().warning), 0, 1.5F);
  }
  text(std::to_string(row.index + 1), palette().muted);
}

/// Both sides' histograms on a logarithmic scale.
void draw_sparkline(LayerRow row) {
  constexpr size_t kBars = 32;
  const auto bars_of = [](const Bins& bins) {
    std::array<float, kBars> bars{};
    const size_t count = bins.counts.size();
    for (size_t bar = 0; bar < kBars && count > 0; ++bar) {
      const size_t first = bar * count / kBars;
      const size_t end = std::max((bar + 1) * count / kBars, first + 1);
      uint64_t sum = 0;
      for (size_t bin = first; bin < end; ++bin) sum += bins.counts[bin];
      bars.at(bar) = std::log1p(static_cast<float>(sum));
    }
    return bars;
  };
  const Histograms& histograms = row.layer().distribution.histograms;
  const std::array reference = bars_of(histograms.reference);
  const std::array candidate = bars_of(histograms.candidate);
  const float peak = std::max(std::ranges::max(reference), std::ranges::max(candidate));
  if (peak == 0) return;

  ImDrawList& canvas = *ImGui::GetWindowDrawList();
  const ImVec2 unit = {ImGui::GetContentRegionAvail().x / kBars, -(kBodySize + 2) / peak};
  const ImVec2 origin = ImGui::GetCursorScreenPos() + ImVec2(0, kBodySize + 1);
  std::array<ImVec2, kBars> line;
  for (size_t bar = 0; bar < kBars; ++bar) {
    const auto x = static_cast<float>(bar);
    canvas.AddRectFilled(origin + unit * ImVec2(x, reference.at(bar)),
                         origin + unit * ImVec2(x + 1, 0),
                         packed(faded(palette().reference, 0.45F)));
    line.at(bar) = origin + unit * ImVec2(x + 0.5F, candidate.at(bar));
  }
  canvas.AddPolyline(line.data(), kBars, packed(palette().candidate), 1);
}

constexpr LayerColumn kNumber = {
    .title = "#",
    .explanation =
        "The layer's place in graph order. A triangle marks a bad layer, and a ring a doubtful "
        "one.",
    .width = 46,
    .key = [](LayerRow row) -> SortKey { return static_cast<double>(row.index); },
    .draw = draw_number};
constexpr LayerColumn kName = {
    .title = "Layer",
    .explanation = "The last tensor of the layer, as the reference names it.",
    .key = [](LayerRow row) -> SortKey { return std::string_view(row.layer().tensor); },
    .draw =
        [](LayerRow row) {
          name_text(row.layer().tensor,
                    row.scene.label_of(row.index, ImGui::GetContentRegionAvail().x));
        }};
constexpr LayerColumn kOperator = {
    .title = "Operator",
    .explanation = "The node that does the layer's work.",
    .width = 96,
    .dispensable = 3,
    .key = [](LayerRow row) { return text_key(row.layer().op_type); },
    .draw =
        [](LayerRow row) {
          ImGui::PushStyleColor(ImGuiCol_Text, palette().muted);
          name_text(row.layer().op_type);
          ImGui::PopStyleColor();
        }};

constexpr LayerColumn kRole = {
    .title = "Role",
    .explanation = "What the layer does in a repeated block, and the number of that block.",
    .width = 104,
    .dispensable = 1,
    .key = [](LayerRow row) { return row.layer().role ? text_key(*row.layer().role) : SortKey(); },
    .draw = [](LayerRow row) { name_text(report::outline::role_text(row.layer())); }};

constexpr std::array kErrorColumns = {
    kNumber,
    kName,
    kRole,
    kOperator,
    LayerColumn{
        .title = "Replay",
        .explanation = glossary::kReplay,
        .width = 84,
        .worst_is_highest = true,
        .key =
            [](LayerRow row) {
              return row.layer().replay ? SortKey(row.layer().replay->largest) : SortKey();
            },
        .draw = [](LayerRow row) { draw_cell(report::outline::replay_cell(row.layer().replay)); }},
    LayerColumn{
        .title = "Differing",
        .explanation = glossary::kDiffering,
        .width = 124,
        .worst_is_highest = true,
        .key =
            [](LayerRow row) {
              const std::optional<CodeDifferences>& codes = row.layer().code_differences;
              return codes ? SortKey(static_cast<double>(codes->differing)) : SortKey();
            },
        .draw = [](LayerRow row) { draw_cell(report::outline::differing_cell(row.layer())); }},
    LayerColumn{
        .title = "Isolated",
        .explanation = glossary::kIsolated,
        .width = 104,
        .key = [](LayerRow row) { return sqnr_key(row.layer().isolated); },
        .draw =
            [](LayerRow row) { draw_sqnr_and_bar(row, row.layer().isolated, palette().isolated); }},
    LayerColumn{.title = "Accumulated",
                .explanation = glossary::kAccumulated,
                .width = 104,
                .dispensable = 2,
                .key = [](LayerRow row) { return sqnr_key(row.layer().accumulated); },
                .draw =
                    [](LayerRow row) {
                      draw_sqnr_and_bar(row, row.layer().accumulated, palette().accumulated);
                    }},
    LayerColumn{.title = "Impact",
                .explanation = glossary::kImpact,
                .width = 60,
                .dispensable = 1,
                .key = [](LayerRow row) { return sqnr_key(row.layer().impact); },
                .draw =
                    [](LayerRow row) {
                      const std::optional<ErrorFigures>& impact = row.layer().impact;
                      draw_figure(impact_text(row.scene.analysis, impact),
                                  row.scene.severity_of(impact.value_or(ErrorFigures{})),
                                  kSqnrTextWidth);
                    }},
    LayerColumn{.title = "Cosine",
                .explanation = glossary::kCosine,
                .width = 60,
                .dispensable = 5,
                .key = [](LayerRow row) -> SortKey { return row.layer().accumulated.cosine; },
                .draw =
                    [](LayerRow row) {
                      draw_cell(report::outline::cosine_cell(row.layer().accumulated.cosine));
                    }},
    LayerColumn{.title = "Clipped",
                .explanation = glossary::kClipped,
                .width = 62,
                .dispensable = 4,
                .worst_is_highest = true,
                .key = [](LayerRow row) -> SortKey { return row.layer().distribution.clipped; },
                .draw =
                    [](LayerRow row) {
                      draw_cell(report::outline::share_cell(row.layer().distribution.clipped));
                    }},
    LayerColumn{.title = "Values",
                .explanation =
                    "Histograms on a logarithmic scale: the reference's as an area, the "
                    "candidate's as a line. Sorts by the width of the reference's range.",
                .width = 80,
                .dispensable = 3,
                .worst_is_highest = true,
                .key =
                    [](LayerRow row) {
                      const std::optional<Range>& range = row.layer().accumulated.reference_range;
                      return range ? SortKey(range->max - range->min) : SortKey();
                    },
                .draw = draw_sparkline},
};

const Storage& storage_of(LayerRow row) {
  static const Storage kFullPrecision;
  const std::optional<Storage>& storage = row.layer().distribution.storage;
  return storage ? *storage : kFullPrecision;
}

uint64_t weight_count(LayerRow row) {
  uint64_t count = 0;
  for (const WeightResult* weight : row.scene.weights_of(row.index))
    count += weight->error.elements;
  return count;
}

constexpr std::array kSurveyColumns = {
    kNumber,
    kName,
    kOperator,
    LayerColumn{.title = "Shape",
                .explanation = "The tensor's size along each axis, as far as the model tells.",
                .width = 136,
                .dispensable = 3,
                .worst_is_highest = true,
                .key = [](LayerRow row) -> SortKey {
                  double elements = 1;
                  for (const int64_t size : row.layer().distribution.shape)
                    elements *= std::abs(static_cast<double>(size));
                  return elements;
                },
                .draw = [](LayerRow row) { text(describe(row.layer().distribution.shape)); }},
    LayerColumn{.title = "Stored as",
                .explanation = glossary::kStorage,
                .width = 72,
                .key = [](LayerRow row) { return text_key(storage_of(row).type); },
                .draw = [](LayerRow row) { draw_cell({storage_of(row).type}); }},
    LayerColumn{.title = "Scale",
                .explanation = glossary::kScale,
                .width = 66,
                .dispensable = 1,
                .worst_is_highest = true,
                .key = [](LayerRow row) -> SortKey { return storage_of(row).scale; },
                .draw = [](LayerRow row) { text(figure_text(storage_of(row).scale)); }},
    LayerColumn{.title = "Zero point",
                .explanation = glossary::kZeroPoint,
                .width = 76,
                .dispensable = 5,
                .key =
                    [](LayerRow row) {
                      const std::optional<int64_t>& code = storage_of(row).zero_point;
                      return code ? SortKey(static_cast<double>(*code)) : SortKey();
                    },
                .draw =
                    [](LayerRow row) {
                      draw_cell(report::outline::integer_cell(storage_of(row).zero_point));
                    }},
    LayerColumn{.title = "Weights",
                .explanation = "How many elements the layer's weights have.",
                .width = 70,
                .dispensable = 4,
                .worst_is_highest = true,
                .key =
                    [](LayerRow row) {
                      return weight_count(row) > 0 ? SortKey(static_cast<double>(weight_count(row)))
                                                   : SortKey();
                    },
                .draw =
                    [](LayerRow row) {
                      draw_cell({weight_count(row) > 0 ? std::to_string(weight_count(row)) : ""});
                    }},
};

template <ErrorView View>
std::optional<ErrorFigures> error_of(const LayerResult* layer) {
  if (layer == nullptr) return std::nullopt;
  return View == ErrorView::isolated ? layer->isolated : layer->accumulated;
}

template <ErrorView View>
std::optional<double> gain_of(LayerRow row) {
  const double before = sqnr_of(error_of<View>(row.scene.before(row.index)));
  const double after = sqnr_of(error_of<View>(&row.layer()));
  if (std::isnan(before) || std::isnan(after)) return std::nullopt;
  return before == after ? 0 : after - before;
}

template <ErrorView View>
constexpr LayerColumn before_and_after(const char* title, std::string_view explanation,
                                       int dispensable) {
  return {.title = title,
          .explanation = explanation,
          .width = 2 * kSqnrTextWidth + 22,
          .dispensable = dispensable,
          .key = [](LayerRow row) { return sqnr_key(error_of<View>(&row.layer())); },
          .draw =
              [](LayerRow row) {
                right_aligned_text(sqnr_text(error_of<View>(row.scene.before(row.index))),
                                   palette().muted, kSqnrTextWidth);
                ImGui::SameLine();
                text("›", palette().muted);
                ImGui::SameLine(0, 4);
                draw_sqnr(row, error_of<View>(&row.layer()));
              }};
}

template <ErrorView View>
constexpr LayerColumn change(const char* title, int dispensable) {
  return {.title = title,
          .explanation = "The SQNR now less that before. Above 0 is an improvement.",
          .width = 78,
          .dispensable = dispensable,
          .key = [](LayerRow row) -> SortKey { return gain_of<View>(row); },
          .draw =
              [](LayerRow row) {
                const double gain = gain_of<View>(row).value_or(0);
                const ImVec4 colour = gain > 0 ? palette().good : palette().danger;
                right_aligned_text(gain_text(gain_of<View>(row)),
                                   std::abs(gain) < 0.5 ? palette().muted : colour, 66);
              }};
}

constexpr std::array kChangeColumns = {
    kNumber,
    kName,
    kOperator,
    before_and_after<ErrorView::isolated>("Isolated", glossary::kIsolated, 1),
    change<ErrorView::isolated>("Own gain", 0),
    before_and_after<ErrorView::accumulated>("Accumulated", glossary::kAccumulated, 1),
    change<ErrorView::accumulated>("Total gain", 0),
};

}  // namespace

std::span<const LayerColumn> error_columns() { return kErrorColumns; }
std::span<const LayerColumn> survey_columns() { return kSurveyColumns; }
std::span<const LayerColumn> change_columns() { return kChangeColumns; }

}  // namespace quantscope::viewer
