#include "wasm/viewer/unmatched_view.h"

#include <algorithm>
#include <array>
#include <format>
#include <utility>

#include "core/analysis/wording.h"
#include "core/report/text.h"
#include "wasm/viewer/style/theme.h"
#include "wasm/viewer/style/widgets.h"

namespace quantscope::viewer {
namespace {

constexpr float kSideWidth = 90;
constexpr float kRowPadding = 6;

class UnmatchedView final : public View {
 public:
  void draw(Scene& scene) override {
    const size_t all = scene.analysis.unmatched.size();
    heading("Unmatched");
    ImGui::SameLine(0, 14);
    note(std::format(
        "{} without a counterpart, and so not measured by themselves",
        rows_.size() == all ? std::to_string(all) : std::format("{} of {}", rows_.size(), all)));
    if (ImGui::BeginChild("rows")) {
      const float width = ImGui::GetContentRegionAvail().x;
      if (width != width_ || scene.settings.filter.search != search_) arrange(scene, width);
      if (const float distance = std::exchange(to_scroll_, 0.0F); distance != 0)
        ImGui::SetScrollY(ImGui::GetScrollY() + distance);
      if (rows_.empty()) placeholder("Nothing fits the search.");
      draw_rows(scene);
    }
    ImGui::EndChild();
  }

  bool press_key(Scene& /*scene*/, std::string_view key) override {
    const std::map<std::string_view, float> distances = {{"ArrowUp", -40},   {"ArrowDown", 40},
                                                         {"PageUp", -400},   {"PageDown", 400},
                                                         {"Home", -height_}, {"End", height_}};
    const auto distance = distances.find(key);
    if (distance != distances.end()) to_scroll_ += distance->second;
    return distance != distances.end();
  }

 private:
  struct Row {
    const Unmatched* entry;
    std::string name;
    std::string reason;
    float top;
  };

  float name_width() const { return (width_ - kSideWidth) * 0.35F; }
  float reason_width() const { return width_ - kSideWidth - name_width() - 2 * kRowPadding; }

  /// Rows differ in height, so their places are worked out once for each width.
  void arrange(const Scene& scene, float width) {
    width_ = width;
    search_ = scene.settings.filter.search;
    rows_.clear();
    height_ = 0;
    for (const Unmatched& entry : scene.analysis.unmatched) {
      if (!scene.finds(
              std::to_array<std::string_view>({entry.name, entry.reason, name_of(entry.side)})))
        continue;
      const Row& row = rows_.emplace_back(&entry, report::printable(entry.name),
                                          report::printable(entry.reason), height_);
      height_ +=
          2 * kRowPadding +
          std::max(ImGui::CalcTextSize(row.name.c_str(), nullptr, false, name_width()).y,
                   ImGui::CalcTextSize(row.reason.c_str(), nullptr, false, reason_width()).y);
    }
  }

  void draw_rows(Scene& scene) const {
    ImDrawList& canvas = *ImGui::GetWindowDrawList();
    const ImVec2 origin = ImGui::GetCursorScreenPos();
    const auto write = [&](ImVec2 at, ImVec4 colour, std::string_view content, float width) {
      canvas.AddText(nullptr, 0, at + ImVec2(0, kRowPadding), packed(colour), content.data(),
                     content.data() + content.size(), width);
    };
    auto row = std::ranges::upper_bound(rows_, ImGui::GetScrollY(), {}, &Row::top);
    if (row != rows_.begin()) --row;
    for (; row != rows_.end() && row->top < ImGui::GetScrollY() + ImGui::GetWindowHeight(); ++row) {
      const ImVec2 corner = origin + ImVec2(0, row->top);
      canvas.AddLineH(corner.x, corner.x + width_, corner.y, packed(faded(palette().border, 0.6F)));
      write(corner, palette().muted, name_of(row->entry->side), 0);
      write(corner + ImVec2(kSideWidth, 0), palette().text, row->name, name_width());
      write(corner + ImVec2(width_ - reason_width(), 0), palette().muted, row->reason,
            reason_width());
      scene.frame.mark("unmatched:" + row->entry->name,
                       {corner, corner + ImVec2(width_, kBodySize + 2 * kRowPadding)});
    }
    ImGui::Dummy({1, height_});
  }

  std::vector<Row> rows_;
  std::string search_;
  float width_ = 0;
  float height_ = 0;
  float to_scroll_ = 0;
};

}  // namespace

std::unique_ptr<View> make_unmatched_view() { return std::make_unique<UnmatchedView>(); }

}  // namespace quantscope::viewer
