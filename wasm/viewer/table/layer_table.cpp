#include "wasm/viewer/table/layer_table.h"

#include <algorithm>
#include <format>
#include <map>
#include <numeric>

#include "core/base/strings.h"
#include "wasm/viewer/style/fonts.h"
#include "wasm/viewer/style/theme.h"
#include "wasm/viewer/style/widgets.h"

namespace quantscope::viewer {
namespace {

constexpr ptrdiff_t kRowsPerPage = 10;
constexpr float kLeastNameWidth = 150;

class LayerTable final : public View {
 public:
  LayerTable(const Scene& scene, std::span<const LayerColumn> columns) {
    for (const LayerColumn& column : columns) {
      size_t layer = 0;
      while (layer < scene.analysis.layers.size() && !column.key({scene, layer})) ++layer;
      if (layer < scene.analysis.layers.size()) columns_.push_back(&column);
    }
    sorted_by_ = columns_.front();
    arrange(scene);
  }

  void draw(Scene& scene) override {
    if (filter_ != scene.settings.filter) arrange(scene);
    const size_t all = scene.analysis.layers.size();
    heading("Layers");
    ImGui::SameLine(0, 14);
    note(order_.size() == all ? std::to_string(all) : std::format("{} of {}", order_.size(), all));
    if (order_.empty()) return placeholder("No layer fits the search and the filters.");

    fit_columns(ImGui::GetContentRegionAvail().x - ImGui::GetStyle().ScrollbarSize);
    constexpr ImGuiTableFlags kFlags =
        ImGuiTableFlags_ScrollY | ImGuiTableFlags_BordersInnerH | ImGuiTableFlags_PadOuterX;
    if (!ImGui::BeginTable("layers", static_cast<int>(columns_.size()), kFlags)) return;
    draw_header(scene);
    draw_rows(scene);
    ImGui::EndTable();
  }

  bool press_key(Scene& scene, std::string_view key) override {
    if (filter_ != scene.settings.filter) arrange(scene);
    if (key == "s" || key == "S") {
      sort_by(scene, key == "s" ? next_column() : sorted_by_);
      return true;
    }
    const ptrdiff_t all = std::ssize(order_);
    const std::map<std::string_view, ptrdiff_t> steps = {
        {"ArrowUp", -1}, {"ArrowDown", 1}, {"PageUp", -kRowsPerPage}, {"PageDown", kRowsPerPage},
        {"Home", -all},  {"End", all}};
    const auto step = steps.find(key);
    if (step == steps.end()) return false;
    const ptrdiff_t row = row_of(scene.selected()).value_or(-1) + step->second;
    if (all > 0) scene.select(order_[std::clamp<ptrdiff_t>(row, 0, all - 1)]);
    return true;
  }

 private:
  std::optional<int> row_of(size_t layer) const {
    const auto found = std::ranges::find(order_, layer);
    return found == order_.end() ? std::nullopt
                                 : std::optional(static_cast<int>(found - order_.begin()));
  }

  bool is_shown(const LayerColumn& column) const { return column.dispensable <= most_dispensable_; }

  const LayerColumn* next_column() const {
    auto place = static_cast<size_t>(std::ranges::find(columns_, sorted_by_) - columns_.begin());
    do {
      place = (place + 1) % columns_.size();
    } while (!is_shown(*columns_[place]));
    return columns_[place];
  }

  void fit_columns(float room) {
    const auto needed = [&] {
      float width = kLeastNameWidth;
      for (const LayerColumn* column : columns_) {
        if (is_shown(*column)) width += column->width + 2 * ImGui::GetStyle().CellPadding.x;
      }
      return width;
    };
    most_dispensable_ = std::ranges::max(columns_, {}, &LayerColumn::dispensable)->dispensable;
    while (most_dispensable_ > 0 && needed() > room) --most_dispensable_;
  }

  void sort_by(const Scene& scene, const LayerColumn* column) {
    descending_ = column == sorted_by_ ? !descending_ : column->worst_is_highest;
    sorted_by_ = column;
    arrange(scene);
  }

  void arrange(const Scene& scene) {
    filter_ = scene.settings.filter;
    order_.clear();
    std::vector<SortKey> keys;
    for (size_t layer = 0; layer < scene.analysis.layers.size(); ++layer) {
      keys.push_back(sorted_by_->key({scene, layer}));
      if (scene.shown()[layer]) order_.push_back(layer);
    }
    std::ranges::stable_sort(order_, [&](size_t first, size_t second) {
      const SortKey& a = keys[first];
      const SortKey& b = keys[second];
      if (!a || !b) return a.has_value();
      return descending_ ? *b < *a : *a < *b;
    });
    // Whoever sorts or filters wants to see what has come to the top.
    shows_top_ = revealed_.has_value();
  }

  void draw_header(Scene& scene) {
    for (const LayerColumn* column : columns_) {
      ImGuiTableColumnFlags flags =
          column->width > 0 ? ImGuiTableColumnFlags_WidthFixed : ImGuiTableColumnFlags_WidthStretch;
      if (!is_shown(*column)) flags |= ImGuiTableColumnFlags_Disabled;
      ImGui::TableSetupColumn(column->title, flags, column->width);
    }
    ImGui::TableSetupScrollFreeze(0, 1);
    ImGui::TableNextRow(ImGuiTableRowFlags_Headers);
    ImGui::PushFont(medium_font(), kSmallSize);
    for (const LayerColumn* column : columns_) {
      if (!ImGui::TableNextColumn()) continue;
      const bool is_sorted = column == sorted_by_;
      if (is_sorted)
        draw_arrow(ImGui::GetCursorScreenPos() + ImVec2(width_of(column->title) + 8, 7));
      ImGui::PushStyleColor(ImGuiCol_Text, is_sorted ? palette().text : palette().muted);
      ImGui::TableHeader(column->title);
      ImGui::PopStyleColor();
      if (ImGui::IsItemClicked()) sort_by(scene, column);
      scene.frame.mark_item(std::string("column:") + column->title);
      explain_item(column->explanation);
    }
    ImGui::PopFont();
  }

  void draw_arrow(ImVec2 centre) const {
    const float tip = descending_ ? 2.5F : -2.5F;
    ImGui::GetWindowDrawList()->AddTriangleFilled(
        centre + ImVec2(0, tip), centre + ImVec2(-1.5F * tip, -tip),
        centre + ImVec2(1.5F * tip, -tip), packed(palette().text));
  }

  void draw_rows(Scene& scene) {
    const float height = ImGui::GetTextLineHeight() + (2 * ImGui::GetStyle().CellPadding.y);
    if (std::exchange(shows_top_, false)) ImGui::SetScrollY(0);
    if (revealed_ != scene.selected()) {
      if (const std::optional<int> row = row_of(scene.selected())) reveal(*row, height);
    }
    revealed_ = scene.selected();

    // A selectable reaches into the item spacing: make that cover the row exactly.
    ImGui::PushStyleVarY(ImGuiStyleVar_ItemSpacing, 2 * ImGui::GetStyle().CellPadding.y);
    ImGuiListClipper clipper;
    clipper.Begin(static_cast<int>(order_.size()), height);
    while (clipper.Step()) {
      for (int row = clipper.DisplayStart; row < clipper.DisplayEnd; ++row)
        draw_row(scene, order_[row]);
    }
    ImGui::PopStyleVar();
  }

  /// Scrolls a row to the middle, unless it is in sight.
  static void reveal(int row, float row_height) {
    const float top = static_cast<float>(row) * row_height;
    const float leeway = ImGui::GetWindowHeight() - (2 * row_height);
    const float offset = top - ImGui::GetScrollY();
    if (offset < 0 || offset > leeway) ImGui::SetScrollY(std::max(top - (leeway / 2), 0.0F));
  }

  void draw_row(Scene& scene, size_t index) {
    ImGui::TableNextRow();
    ImGui::TableNextColumn();
    ImGui::PushID(static_cast<int>(index));
    if (ImGui::Selectable("##row", index == scene.selected(),
                          ImGuiSelectableFlags_SpanAllColumns)) {
      scene.select(index);
      revealed_ = index;
    }
    ImGui::PopID();
    scene.frame.mark_item("row:" + scene.analysis.layers[index].tensor);
    ImGui::SameLine(0, 0);
    for (size_t column = 0; column < columns_.size(); ++column) {
      if (column == 0 || ImGui::TableNextColumn()) columns_[column]->draw({scene, index});
    }
  }

  std::vector<const LayerColumn*> columns_;
  int most_dispensable_ = 0;  ///< of the columns that there is room for
  const LayerColumn* sorted_by_;
  bool descending_ = false;
  Filter filter_;  ///< that `order_` was made for
  std::vector<size_t> order_;
  /// The selection that the table last scrolled to, or was clicked on.
  std::optional<size_t> revealed_;
  bool shows_top_ = false;
};

}  // namespace

std::unique_ptr<View> make_layer_table(const Scene& scene, std::span<const LayerColumn> columns) {
  return std::make_unique<LayerTable>(scene, columns);
}

}  // namespace quantscope::viewer
