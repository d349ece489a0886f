#include "wasm/viewer/blocks_view.h"

#include <algorithm>
#include <cmath>
#include <format>
#include <map>

#include "core/analysis/wording.h"
#include "wasm/viewer/style/figure_text.h"
#include "wasm/viewer/style/theme.h"
#include "wasm/viewer/style/widgets.h"

namespace quantscope::viewer {
namespace {

constexpr float kRoleWidth = 110;
constexpr float kCellHeight = 26;
constexpr float kWidestCell = 72;
/// Layers that round nothing, such as reshapes, would only push the others out of sight.
constexpr double kNoShare = 1e-8;

class BlocksView final : public View {
 public:
  explicit BlocksView(const Scene& scene) {
    for (size_t i = 0; i < scene.analysis.layers.size(); ++i) {
      const LayerResult& layer = scene.analysis.layers[i];
      if (!layer.block || scene.impact_share(layer) < kNoShare) continue;
      const std::string role = layer.role.value_or("other");
      const auto row = static_cast<size_t>(std::ranges::find(roles_, role) - roles_.begin());
      if (row == roles_.size()) roles_.push_back(role);
      blocks_ = std::max(blocks_, *layer.block + 1);
      Cell& cell = cells_.try_emplace({row, *layer.block}, i).first->second;
      cell.share += scene.impact_share(layer);
      if (scene.rank_of(i) < scene.rank_of(cell.worst)) cell.worst = i;
      largest_share_ = std::max(largest_share_, cell.share);
      place_of_[i] = {row, *layer.block};
    }
  }

  bool is_empty() const { return largest_share_ == 0; }

  void draw(Scene& scene) override {
    constexpr float kLegendWidth = 180;
    heading("Impact by block and role");
    continue_line(kLegendWidth);
    // The colour follows the share's square root, or all but the largest cell would look alike.
    scale_legend(
        "0%", [](double share) { return heat_colour(std::sqrt(share)); }, percent(largest_share_),
        kLegendWidth);
    ImGui::PushFont(nullptr, kSmallSize);
    const ImVec2 corner = ImGui::GetCursorScreenPos();
    const float room = ImGui::GetContentRegionAvail().x - kRoleWidth;
    const ImVec2 size = {std::clamp(room / static_cast<float>(blocks_), 2.0F, kWidestCell),
                         kCellHeight};
    const auto corner_of = [&](size_t row, size_t block) {
      return corner + ImVec2(kRoleWidth, kCellHeight) +
             size * ImVec2(static_cast<float>(block), static_cast<float>(row));
    };
    ImDrawList& canvas = *ImGui::GetWindowDrawList();
    const auto write = [&](ImVec2 at, const std::string& words) {
      canvas.AddText(at + ImVec2(0, 6), packed(palette().muted), words.c_str());
    };
    write(corner, "Block");
    const auto step = static_cast<size_t>(std::ceil(width_of("000") / size.x));
    for (size_t block = 0; block < blocks_; block += step) {
      const std::string number = std::to_string(block);
      write(corner_of(0, block) + ImVec2((size.x - width_of(number)) / 2, -kCellHeight), number);
    }
    for (size_t row = 0; row < roles_.size(); ++row)
      write(corner_of(row, 0) - ImVec2(kRoleWidth, 0), fitted(roles_[row], kRoleWidth - 8));
    for (const auto& [place, cell] : cells_) {
      ImGui::SetCursorScreenPos(corner_of(place.first, place.second));
      draw_cell(scene, place, size - ImVec2(1, 1));
    }
    ImGui::PopFont();
    scene.frame.add_figure("Impact by block and role");
  }

  bool press_key(Scene& scene, std::string_view key) override {
    if (!key.starts_with("Arrow")) return false;
    const auto current = place_of_.find(scene.selected());
    Place place = current == place_of_.end() ? cells_.begin()->first : current->second;
    const bool is_vertical = key == "ArrowUp" || key == "ArrowDown";
    size_t& moved = is_vertical ? place.first : place.second;
    const size_t count = is_vertical ? roles_.size() : blocks_;
    for (size_t tries = 0; tries < count; ++tries) {
      moved = stepped(moved, key == "ArrowDown" || key == "ArrowRight", count);
      if (cells_.contains(place)) break;
    }
    if (cells_.contains(place)) scene.select(cells_.at(place).worst);
    return true;
  }

 private:
  using Place = std::pair<size_t, size_t>;  ///< the role's row, and the block

  struct Cell {
    size_t worst;  ///< of its layers
    double share = 0;
  };

  void draw_cell(Scene& scene, Place place, ImVec2 size) const {
    const Cell& cell = cells_.at(place);
    const std::string name = std::format("{}:{}", roles_[place.first], place.second);
    ImGui::PushID(static_cast<int>(cell.worst));
    if (ImGui::InvisibleButton("##cell", size)) scene.select(cell.worst);
    ImGui::PopID();
    scene.frame.mark_item("cell:" + name);
    const LayerResult& worst = scene.analysis.layers[cell.worst];
    explain_item(std::format("{}: {} of all impact\nWorst layer: {}, {}", name, percent(cell.share),
                             worst.tensor, impact_text(scene.analysis, worst.impact)));

    ImDrawList& canvas = *ImGui::GetWindowDrawList();
    const ImVec2 corner = ImGui::GetItemRectMin();
    const ImVec4 fill = heat_colour(std::sqrt(cell.share / largest_share_));
    canvas.AddRectFilled(corner, corner + size, packed(fill), 2);
    const std::string figure = std::format("{:.0f}%", 100 * cell.share);
    if (figure != "0%" && width_of(figure) < size.x) {
      canvas.AddText(corner + (size - ImVec2(width_of(figure), kSmallSize)) / 2,
                     packed(ink_on(fill)), figure.c_str());
    }
    if (const auto own = place_of_.find(scene.selected());
        own != place_of_.end() && own->second == place)
      canvas.AddRect(corner, corner + size, packed(palette().accent), 2, 2);
  }

  std::vector<std::string> roles_;  ///< in graph order
  size_t blocks_ = 0;
  std::map<Place, Cell> cells_;
  std::map<size_t, Place> place_of_;  ///< by layer
  double largest_share_ = 0;
};

}  // namespace

std::unique_ptr<View> make_blocks_view(const Scene& scene) {
  auto view = std::make_unique<BlocksView>(scene);
  return view->is_empty() ? nullptr : std::move(view);
}

}  // namespace quantscope::viewer
