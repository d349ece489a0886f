#include "wasm/viewer/samples/samples_view.h"

#include <algorithm>
#include <format>
#include <map>
#include <ranges>

#include "wasm/viewer/samples/sample_pictures.h"
#include "wasm/viewer/samples/text_examples.h"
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
constexpr size_t kClassesShown = 3;
constexpr float kSmallPictureSide = 80;

/// Boxes and masks lie on the image, so each side gets a copy of it.
bool is_drawn_on_image(const SampleResult& sample) {
  return sample.answers && !sample.reference_class;
}

/// With a list of classes, the image is small, and the sample's own lines stand beside it.
bool lists_classes(const SampleResult& sample) { return sample.answers && sample.reference_class; }

/// The height of what stands under the image.
float text_height(const SampleResult& sample) {
  constexpr float kLine = kSmallSize + 2;
  if (lists_classes(sample)) return (1 + kClassesShown) * kLine;
  const int lines =
      (sample.answers ? 3 : 1) + (sample.reference_class ? 1 : 0) + (sample.label ? 1 : 0);
  return kBodySize + static_cast<float>(lines) * kLine;
}

void draw_answer(const char* side, const Answer& answer, bool are_boxes, float width) {
  ImGui::BeginGroup();
  text(side, palette().muted);
  if (are_boxes && !answer.mask) {
    const auto own = std::ranges::count_if(answer.predictions, &Prediction::is_disputed);
    const size_t all = answer.predictions.size();
    text(own > 0 ? std::format("{} of {} unmatched", own, all) : std::format("{} matched", all),
         own > 0 ? palette().warning : palette().text);
  }
  for (const Prediction& each : std::views::take(answer.predictions, are_boxes ? 0 : kClassesShown))
    text(fitted(prediction_text(each), width),
         each.is_disputed ? palette().danger : palette().text);
  ImGui::EndGroup();
}

void draw_figures(const Scene& scene, const SampleResult& sample, float width) {
  const ErrorFigures error = {.sqnr_db = sample.sqnr_db, .new_non_finite = sample.non_finite};
  ImGui::BeginGroup();
  ImGui::PushFont(medium_font(), kBodySize);
  text(sqnr_text(error),
       scene.severity_of(error) == Severity::bad ? palette().danger : palette().text);
  ImGui::PopFont();
  text(fitted(sample.name, width), palette().muted);
  if (!sample.answers && sample.reference_class && sample.candidate_class) {
    const bool agrees = sample.reference_class == sample.candidate_class;
    text(agrees ? std::format("Class {} on both", *sample.reference_class)
                : std::format("Class {}, not {}", *sample.candidate_class, *sample.reference_class),
         agrees ? palette().muted : palette().danger);
  }
  if (sample.label) text(std::format("Labelled {}", *sample.label), palette().muted);
  ImGui::EndGroup();
}

/// `corner` is that of the image, and `width` that of the card's inside.
void draw_texts(const Scene& scene, const SampleResult& sample, ImVec2 corner, float width,
                float picture_side) {
  const float past_picture = picture_side > 0 ? picture_side + kCardPadding : 0;
  ImVec2 below = corner + ImVec2(0, past_picture);
  ImGui::PushStyleVarY(ImGuiStyleVar_ItemSpacing, 2);
  ImGui::PushFont(nullptr, kSmallSize);
  const float indent = lists_classes(sample) ? past_picture : 0;
  ImGui::SetCursorScreenPos(indent > 0 ? corner + ImVec2(indent, 0) : below);
  draw_figures(scene, sample, width - indent);
  if (indent == 0) below.y = ImGui::GetCursorScreenPos().y;
  if (const std::optional<Answers>& answers = sample.answers) {
    const float half = (width - kCardPadding) / 2;
    ImGui::SetCursorScreenPos(below);
    draw_answer("Reference", answers->reference, is_drawn_on_image(sample), half);
    ImGui::SetCursorScreenPos(below + ImVec2(half + kCardPadding, 0));
    draw_answer("Candidate", answers->candidate, is_drawn_on_image(sample), half);
  }
  ImGui::PopFont();
  ImGui::PopStyleVar();
}

class SamplesView final : public View {
 public:
  void draw(Scene& scene) override {
    const std::vector<SampleResult>& samples = scene.analysis.worst_samples;
    draw_text_examples(scene);
    heading("Worst samples");
    ImGui::SameLine(0, 14);
    note(std::format("{} of {}, by the SQNR of their worst output", samples.size(),
                     scene.analysis.samples));

    const float room = ImGui::GetContentRegionAvail().x + kCardGap;
    const bool has_two_sides = samples.front().answers.has_value();
    const float least_width = kLeastCardWidth * (has_two_sides ? 1.75F : 1);
    columns_ =
        std::clamp<size_t>(static_cast<size_t>(room / (least_width + kCardGap)), 1, kMostColumns);
    const float width = std::floor(room / static_cast<float>(columns_) - kCardGap);
    const bool has_pictures =
        std::ranges::any_of(samples, [](auto& sample) { return sample.thumbnail.has_value(); });
    float picture_side = has_pictures ? width - 2 * kCardPadding : 0;
    if (has_two_sides) picture_side = (picture_side - kCardPadding) / 2;
    if (lists_classes(samples.front())) picture_side = kSmallPictureSide;
    const ImVec2 size = {
        width, picture_side + (has_pictures ? 3 : 2) * kCardPadding + text_height(samples.front())};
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
    if (sample.thumbnail) draw_pictures(scene, sample, inside, picture_side);

    draw_texts(scene, sample, inside, size.x - 2 * kCardPadding, picture_side);
    ImGui::EndGroup();
  }

  void draw_pictures(Scene& scene, const SampleResult& sample, ImVec2 corner, float side) {
    const auto draw_one = [&](const char* name, const Answer* answer) {
      const Rectangle square = {corner, corner + ImVec2(side, side)};
      pictures_.draw(sample.thumbnail.value(), answer, square);
      scene.frame.mark(std::format("{}:{}", name, sample.index), square);
      corner.x += side + kCardPadding;
    };
    if (!is_drawn_on_image(sample)) return draw_one("image", nullptr);
    draw_one("reference-image", &sample.answers.value().reference);
    draw_one("candidate-image", &sample.answers.value().candidate);
  }

  size_t columns_ = 1;
  bool reveals_ = false;
  SamplePictures pictures_;
};

}  // namespace

std::unique_ptr<View> make_samples_view() { return std::make_unique<SamplesView>(); }

}  // namespace quantscope::viewer
