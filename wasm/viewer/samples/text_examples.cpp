#include "wasm/viewer/samples/text_examples.h"

#include <algorithm>
#include <format>
#include <ranges>

#include "core/base/strings.h"
#include "core/report/language_sections.h"
#include "core/report/text.h"
#include "wasm/viewer/style/theme.h"
#include "wasm/viewer/style/widgets.h"

namespace quantscope::viewer {
namespace {

constexpr size_t kExamplesOfAKind = 10;
constexpr float kFactWidth = 96;

/// Word by word. Those between the start and the end that it shares with `other` get the colour.
void draw_against(const std::string& sentence, const std::string& other, ImVec4 colour) {
  const std::vector<std::string_view> words = split(sentence, ' ');
  const std::vector<std::string_view> others = split(other, ' ');
  const auto first = std::ranges::mismatch(words, others).in1;
  const auto end =
      std::ranges::mismatch(std::views::reverse(words), std::views::reverse(others)).in1.base();
  const float right_edge = ImGui::GetCursorScreenPos().x + ImGui::GetContentRegionAvail().x;
  ImGui::BeginGroup();
  for (auto word = words.begin(); word != words.end(); ++word) {
    const std::string shown = report::printable(*word) + " ";
    if (word != words.begin() && ImGui::GetItemRectMax().x + width_of(shown) <= right_edge)
      ImGui::SameLine(0, 0);
    wrapped_text(shown, word >= first && word < end ? colour : palette().text);
  }
  ImGui::EndGroup();
}

/// Its last two facts are the sides' answers.
void draw_example(const report::outline::Card& card) {
  ImGui::Separator();
  ImGui::PushStyleVarY(ImGuiStyleVar_ItemSpacing, 3);
  wrapped_text(report::printable(card.title + "   " + card.tag), palette().muted);
  const size_t count = card.facts.size();
  for (size_t at = 0; at < count; ++at) {
    const bool is_candidate = at + 1 == count;
    const size_t other = at + 2 == count ? at + 1 : at - (is_candidate ? 1 : 0);
    text(card.facts[at].label, palette().muted);
    ImGui::SameLine(kFactWidth + ImGui::GetStyle().WindowPadding.x);
    draw_against(card.facts[at].text, card.facts[other].text,
                 is_candidate ? palette().danger : palette().good);
  }
  ImGui::PopStyleVar();
  ImGui::Spacing();
}

}  // namespace

void draw_text_examples(Scene& scene) {
  size_t number = 0;
  for (const auto& section : report::outline::examples(scene.analysis, kExamplesOfAKind)) {
    if (section.cards.empty()) continue;
    heading(section.title);
    for (const report::outline::Card& card : section.cards) {
      ImGui::BeginGroup();
      draw_example(card);
      ImGui::EndGroup();
      scene.frame.mark_item(std::format("example:{}", number++));
    }
  }
}

}  // namespace quantscope::viewer
