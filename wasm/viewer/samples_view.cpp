#include "wasm/viewer/samples_view.h"

#include <algorithm>
#include <format>
#include <map>

#include "wasm/viewer/plots/texture.h"
#include "wasm/viewer/style/figure_text.h"
#include "wasm/viewer/style/fonts.h"
#include "wasm/viewer/style/theme.h"
#include "wasm/viewer/style/widgets.h"

namespace quantscope::viewer {
namespace {

constexpr float kLeastCardWidth = 136;
constexpr float kCardGap = 8;
constexpr float kCardPadding = 8;
constexpr size_t kMostColumns = 5;

std::unique_ptr<Texture> texture_of(const Picture& picture) {
  std::vector<ImU32> pixels;
  for (size_t at = 0; at < picture.rgb.size(); at += 3) {
    pixels.push_back(IM_COL32(picture.rgb[at], picture.rgb[at + 1], picture.rgb[at + 2], 255));
  }
  return std::make_unique<Texture>(picture.width, picture.height, pixels);
}

void draw_figures(const Scene& scene, const SampleResult& sample, float width) {
  const ErrorFigures error = {.sqnr_db = sample.sqnr_db, .new_non_finite = sample.non_finite};
  ImGui::PushFont(medium_font(), 0);
  text(sqnr_text(error),
       scene.severity_of(error) == Severity::bad ? palette().danger : palette().text);
  ImGui::PopFont();
  ImGui::PushFont(nullptr, kSmallSize);
  text(fitted(sample.name, width), palette().muted);
  if (sample.reference_class && sample.candidate_class) {
    const bool agrees = sample.reference_class == sample.candidate_class;
    text(agrees ? std::format("Class {} on both", *sample.reference_class)
                : std::format("Class {}, not {}", *sample.candidate_class, *sample.reference_class),
         agrees ? palette().muted : palette().danger);
  }
  if (sample.label) text(std::format("Labelled {}", *sample.label), palette().muted);
  ImGui::PopFont();
}

class SamplesView final : public View {
 public:
  void draw(Scene& scene) override {
    const std::vector<SampleResult>& samples = scene.analysis.worst_samples;
    heading("Worst samples");
    ImGui::SameLine(0, 14);
    note(std::format("{} of {}, by the SQNR of their worst output", samples.size(),
                     scene.analysis.samples));

    const float room = ImGui::GetContentRegionAvail().x + kCardGap;
    columns_ = std::clamp<size_t>(static_cast<size_t>(room / (kLeastCardWidth + kCardGap)), 1,
                                  kMostColumns);
    const float width = std::floor(room / static_cast<float>(columns_) - kCardGap);
    const bool has_pictures =
        std::ranges::any_of(samples, [](auto& sample) { return sample.thumbnail.has_value(); });
    const int lines =
        1 + (samples.front().reference_class ? 1 : 0) + (samples.front().label ? 1 : 0);
    const float picture_side = has_pictures ? width - 2 * kCardPadding : 0;
    const ImVec2 size = {width, picture_side + (has_pictures ? 3 : 2) * kCardPadding + kBodySize +
                                    static_cast<float>(lines) * (kSmallSize + 2)};
    for (size_t i = 0; i < samples.size(); ++i) {
      if (i % columns_ > 0) ImGui::SameLine(0, kCardGap);
      draw_card(scene, samples[i], size, picture_side);
    }
    scene.frame.add_figure("Worst samples");
  }

  bool press_key(Scene& scene, std::string_view key) override {
    const std::vector<SampleResult>& samples = scene.analysis.worst_samples;
    const auto columns = static_cast<ptrdiff_t>(columns_);
    const std::map<std::string_view, ptrdiff_t> steps = {
        {"ArrowLeft", -1}, {"ArrowRight", 1}, {"ArrowUp", -columns}, {"ArrowDown", columns}};
    const auto step = steps.find(key);
    if (step == steps.end()) return false;
    const auto current = std::ranges::find(samples, scene.settings.sample, &SampleResult::index);
    const ptrdiff_t place = current == samples.end() ? 0 : current - samples.begin() + step->second;
    choose(scene, samples[std::clamp<ptrdiff_t>(place, 0, std::ssize(samples) - 1)]);
    reveals_ = true;
    return true;
  }

 private:
  static void choose(Scene& scene, const SampleResult& sample) {
    scene.settings.sample = sample.index;
    scene.settings.tab = Tab::values;
  }

  void draw_card(Scene& scene, const SampleResult& sample, ImVec2 size, float picture_side) {
    const std::string name = std::format("card:{}", sample.index);
    const bool is_chosen = scene.settings.sample == sample.index;
    ImGui::BeginGroup();
    const ImVec2 corner = ImGui::GetCursorScreenPos();
    if (ImGui::InvisibleButton(name.c_str(), size)) choose(scene, sample);
    if (is_chosen && std::exchange(reveals_, false)) ImGui::SetScrollHereY();
    scene.frame.mark_item(name);
    const bool is_hovered = ImGui::IsItemHovered();
    if (is_hovered) ImGui::SetMouseCursor(ImGuiMouseCursor_Hand);
    explain_item(std::format("Sample {}: {}\nClick to see its values at the selected layer.",
                             sample.index, sample.name));

    ImDrawList& canvas = *ImGui::GetWindowDrawList();
    if (is_chosen || is_hovered)
      canvas.AddRectFilled(corner, corner + size, packed(faded(palette().accent, 0.1F)), 8);
    canvas.AddRect(corner, corner + size, packed(is_chosen ? palette().accent : palette().border),
                   8, is_chosen ? 2 : 1);
    const ImVec2 inside = corner + ImVec2(kCardPadding, kCardPadding);
    if (sample.thumbnail && !sample.thumbnail->rgb.empty())
      draw_thumbnail(sample, {inside, inside + ImVec2(picture_side, picture_side)});

    ImGui::SetCursorScreenPos(inside +
                              ImVec2(0, picture_side > 0 ? picture_side + kCardPadding : 0));
    ImGui::PushStyleVarY(ImGuiStyleVar_ItemSpacing, 2);
    ImGui::BeginGroup();
    draw_figures(scene, sample, size.x - 2 * kCardPadding);
    ImGui::EndGroup();
    ImGui::PopStyleVar();
    ImGui::EndGroup();
  }

  void draw_thumbnail(const SampleResult& sample, Rectangle square) {
    std::unique_ptr<Texture>& texture = textures_[sample.index];
    if (!texture) texture = texture_of(*sample.thumbnail);
    const ImVec2 pixels = {static_cast<float>(sample.thumbnail->width),
                           static_cast<float>(sample.thumbnail->height)};
    const ImVec2 half = pixels * (square.size().x / std::max(pixels.x, pixels.y) / 2);
    const ImVec2 centre = (square.min + square.max) / 2;
    texture->draw_smoothly({centre - half, centre + half});
  }

  size_t columns_ = 1;
  bool reveals_ = false;
  std::map<size_t, std::unique_ptr<Texture>> textures_;
};

}  // namespace

std::unique_ptr<View> make_samples_view() { return std::make_unique<SamplesView>(); }

}  // namespace quantscope::viewer
