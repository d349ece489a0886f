#include "wasm/viewer/samples/sample_pictures.h"

#include <imgui_internal.h>

#include <algorithm>
#include <format>
#include <ranges>

#include "core/report/text.h"
#include "wasm/viewer/style/theme.h"
#include "wasm/viewer/style/widgets.h"

namespace quantscope::viewer {
namespace {

// These lie on photos, so they do not follow the theme.
constexpr ImU32 kSharedBox = IM_COL32(86, 180, 233, 255);
constexpr ImU32 kDisputedBox = IM_COL32(255, 176, 32, 255);
constexpr int kMaskOpacity = 150;
/// More labels would hide the photo.
constexpr size_t kLabelledBoxes = 3;

void draw_boxes(const Answer& answer, Rectangle area) {
  ImDrawList& canvas = *ImGui::GetWindowDrawList();
  canvas.PushClipRect(area.min, area.max, true);
  ImGui::PushFont(nullptr, kSmallSize - 2);
  size_t rank = answer.predictions.size();
  for (const Prediction& box : std::views::reverse(answer.predictions)) {
    --rank;
    if (!box.across || !box.down) continue;
    const auto point = [&](double x, double y) {
      return area.min + area.size() * ImClamp(ImVec2(static_cast<float>(x), static_cast<float>(y)),
                                              {0, 0}, {1, 1});
    };
    const ImVec2 corner = point(box.across->min, box.down->min);
    const ImU32 colour = box.is_disputed ? kDisputedBox : kSharedBox;
    canvas.AddRect(corner, point(box.across->max, box.down->max), colour, 0, 2);
    if (rank >= kLabelledBoxes) continue;
    const std::string label = prediction_text(box);
    const ImVec2 size = {width_of(label) + 4, ImGui::GetFontSize()};
    const ImVec2 start = ImMax(ImMin(corner, area.max - size), area.min);
    canvas.AddRectFilled(start, start + size, colour);
    canvas.AddText(start + ImVec2(2, 0), IM_COL32_BLACK, label.c_str());
  }
  ImGui::PopFont();
  canvas.PopClipRect();
}

}  // namespace

std::string prediction_text(const Prediction& prediction) {
  // ImageNet's names are lists of synonyms.
  const std::string name = prediction.name.empty()
                               ? std::format("Class {}", prediction.label)
                               : prediction.name.substr(0, prediction.name.find(','));
  return std::format("{}: {:.0f}%", report::printable(name), 100 * prediction.score);
}

const Texture& SamplePictures::texture_of(const Picture& picture, bool is_mask) {
  std::unique_ptr<Texture>& texture = textures_[&picture];
  if (texture) return *texture;
  std::vector<ImU32> pixels;
  for (size_t at = 0; at < picture.rgb.size(); at += 3) {
    const ImU32 colour = IM_COL32(picture.rgb[at], picture.rgb[at + 1], picture.rgb[at + 2], 0);
    const int mask_opacity = colour == 0 ? 0 : kMaskOpacity;
    pixels.push_back(colour | IM_COL32(0, 0, 0, is_mask ? mask_opacity : 255));
  }
  texture = std::make_unique<Texture>(picture.width, picture.height, pixels);
  return *texture;
}

void SamplePictures::draw(const Picture& image, const Answer* answer, Rectangle square) {
  if (image.rgb.empty()) return;
  const ImVec2 pixels = {static_cast<float>(image.width), static_cast<float>(image.height)};
  const ImVec2 half = pixels * (square.size().x / std::max(pixels.x, pixels.y) / 2);
  const ImVec2 centre = (square.min + square.max) / 2;
  const Rectangle area = {centre - half, centre + half};
  texture_of(image, false).draw_smoothly(area);
  if (!answer) return;
  if (answer->mask && !answer->mask->rgb.empty()) texture_of(*answer->mask, true).draw(area);
  draw_boxes(*answer, area);
}

}  // namespace quantscope::viewer
