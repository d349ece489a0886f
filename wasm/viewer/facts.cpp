#include "wasm/viewer/facts.h"

#include <algorithm>
#include <array>
#include <format>

#include "core/report/cells.h"
#include "wasm/viewer/style/figure_text.h"
#include "wasm/viewer/style/fonts.h"
#include "wasm/viewer/style/glossary.h"
#include "wasm/viewer/style/theme.h"
#include "wasm/viewer/style/widgets.h"

namespace quantscope::viewer {
namespace {

constexpr float kLabelWidth = 112;
constexpr float kFigureWidth = 68;

struct Figure {
  std::string_view label;
  std::string_view explanation;
  std::optional<double> ErrorFigures::* member;
};

constexpr std::array kAbsoluteFigures = {
    Figure{"MSE", "The mean of the squared differences.", &ErrorFigures::mse},
    Figure{"Mean error", "The mean of the absolute differences.", &ErrorFigures::mean_abs},
    Figure{"Largest error", "The greatest absolute difference in any sample.",
           &ErrorFigures::max_abs},
    Figure{"Mean shift", "The candidate's mean less the reference's. Unlike noise, it adds up.",
           &ErrorFigures::mean_shift},
};

void draw_label(std::string_view label, std::string_view explanation) {
  ImGui::TableNextRow();
  ImGui::TableNextColumn();
  text(label, palette().muted);
  explain_item(explanation);
}

}  // namespace

Facts::Facts(const char* id, std::initializer_list<Heading> headings) {
  ImGui::PushStyleVarY(ImGuiStyleVar_CellPadding, 2);
  is_open_ = ImGui::BeginTable(id, 1 + std::max(static_cast<int>(headings.size()), 1),
                               ImGuiTableFlags_SizingStretchSame);
  if (!is_open_) return;
  ImGui::TableSetupColumn("##label", ImGuiTableColumnFlags_WidthFixed, kLabelWidth);
  if (headings.size() == 0) return;
  for (const Heading& heading : headings) {
    ImGui::TableSetupColumn(nullptr, ImGuiTableColumnFlags_WidthStretch,
                            std::max(width_of(heading.title), kFigureWidth));
  }
  ImGui::TableNextColumn();
  for (const Heading& heading : headings) {
    ImGui::TableNextColumn();
    subheading(heading.title, heading.explanation);
  }
}

Facts::~Facts() {
  if (is_open_) ImGui::EndTable();
  ImGui::PopStyleVar();
}

void Facts::add(std::string_view label, std::string_view explanation,
                std::string_view value) const {
  add(label, explanation, {value});
}

void Facts::add(std::string_view label, std::string_view explanation,
                std::initializer_list<std::string_view> values) const {
  if (!is_open_) return;
  draw_label(label, explanation);
  for (const std::string_view value : values) {
    ImGui::TableNextColumn();
    wrapped_text(value, palette().text);
  }
}

void Facts::add_errors(std::initializer_list<ErrorFigures> columns) const {
  if (!is_open_) return;
  const auto row = [&](std::string_view label, std::string_view explanation, auto text_for) {
    draw_label(label, explanation);
    for (const ErrorFigures& error : columns) {
      ImGui::TableNextColumn();
      text(text_for(error));
    }
  };
  row("SQNR", glossary::kSqnr, sqnr_text);
  row("Cosine", glossary::kCosine,
      [](auto& error) { return text_of(report::outline::cosine_cell(error.cosine)); });
  for (const Figure& figure : kAbsoluteFigures) {
    if (std::ranges::none_of(columns,
                             [&](auto& error) { return (error.*figure.member).has_value(); }))
      continue;
    row(figure.label, figure.explanation,
        [&](auto& error) { return figure_text(error.*figure.member); });
  }
}

void Facts::add_storage(const Distribution& distribution) const {
  const std::optional<Storage>& storage = distribution.storage;
  add("Stored as", glossary::kStorage,
      storage ? report::outline::storage_cell(storage).text : "full precision");
  if (storage && storage->scale)
    add("Scale", glossary::kScale, std::format("{:.6g}", *storage->scale));
  if (storage && storage->zero_point)
    add("Zero point", glossary::kZeroPoint, std::to_string(*storage->zero_point));
  if (storage && storage->limits) add("Limits", glossary::kLimits, range_text(storage->limits));
  if (const auto& table = distribution.channel_scales; table && !table->scales.empty()) {
    const auto span_of = [](const std::vector<float>& column) {
      const auto [least, most] = std::ranges::minmax(column);
      return least == most ? figure_text(least) : range_text(Range{least, most});
    };
    add("Scales", glossary::kScale,
        std::format("{}, along axis {}", span_of(table->scales), table->axis));
    add("Zero points", glossary::kZeroPoint, span_of(table->zero_points));
  }
  if (distribution.clipped)
    add("Clipped", glossary::kClipped, text_of(report::outline::share_cell(distribution.clipped)));
  if (distribution.codes_used && distribution.codes_available) {
    add("Codes in use", "How many of the type's values occur. Few means wasted precision.",
        std::format("{} of {}", *distribution.codes_used, *distribution.codes_available));
  }
  if (distribution.rescaled) {
    add("Rescaled by", "The candidate scales these channels on purpose. That was divided out.",
        range_text(distribution.rescaled));
  }
}

}  // namespace quantscope::viewer
