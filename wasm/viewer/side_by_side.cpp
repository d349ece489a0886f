#include "wasm/viewer/side_by_side.h"

#include <algorithm>

#include "core/analysis/wording.h"
#include "core/report/cells.h"
#include "wasm/viewer/facts.h"
#include "wasm/viewer/plots/histogram_plot.h"
#include "wasm/viewer/style/figure_text.h"
#include "wasm/viewer/style/glossary.h"
#include "wasm/viewer/style/theme.h"
#include "wasm/viewer/style/widgets.h"

namespace quantscope::viewer {
namespace {

constexpr Facts::Heading kBefore = {"Before", "The earlier analysis."};
constexpr Facts::Heading kAfter = {"After", "The analysis that the other views show."};

OutputResult worst_output(const Analysis& analysis) {
  return analysis.outputs.empty() ? OutputResult() : *rank_outputs(analysis).front();
}

/// A row with one text for each side, unless neither has any.
template <typename T>
auto rows_of(const Facts& facts, const T& before, const T& after) {
  return [&](std::string_view label, std::string_view explanation, auto text_for) {
    const report::outline::Cell first{text_for(before)};
    const report::outline::Cell second{text_for(after)};
    if (!first.text.empty() || !second.text.empty())
      facts.add(label, explanation, {text_of(first), text_of(second)});
  };
}

void draw_results(const Analysis& before, const Analysis& after) {
  const Facts facts("results", {kBefore, kAfter});
  const auto add = rows_of(facts, before, after);
  add("Candidate", "The file that was measured.",
      [](auto& of) { return of.provenance.candidate.file; });
  add("Samples", "Figures over other samples differ for that reason alone.",
      [](auto& of) { return std::to_string(of.samples); });
  add("Verdict", "What the outputs show.",
      [](auto& of) { return report::outline::headline_of(of); });
  add("Output SQNR", glossary::kSqnr,
      [](auto& of) { return report::outline::error_cell(worst_output(of).error); });
  add("Agreement", "How often both sides give the same answer, in the terms of their task.",
      [](auto& of) { return report::outline::share_cell(worst_output(of).agreement); });
  add("Accuracy", "The candidate's top-1 accuracy against the labels.",
      [](auto& of) { return of.accuracy ? percent(of.accuracy->candidate) : ""; });
}

void draw_layers(const LayerResult& before, const LayerResult& after) {
  const Facts facts("layer", {kBefore, kAfter});
  const auto add = rows_of(facts, before, after);
  add("Isolated", glossary::kIsolated,
      [](auto& of) { return report::outline::error_cell(of.isolated.value_or(ErrorFigures{})); });
  add("Accumulated", glossary::kAccumulated,
      [](auto& of) { return report::outline::error_cell(of.accumulated); });
  add("Replay", glossary::kReplay,
      [](auto& of) { return report::outline::replay_cell(of.replay); });
  add("Stored as", glossary::kStorage,
      [](auto& of) { return report::outline::storage_cell(of.distribution.storage); });
  add("Scale", glossary::kScale, [](auto& of) {
    return report::outline::number_cell(of.distribution.storage.value_or(Storage{}).scale);
  });
  add("Clipped", glossary::kClipped,
      [](auto& of) { return report::outline::share_cell(of.distribution.clipped); });
}

class SideBySide final : public View {
 public:
  void draw(Scene& scene) override {
    if (const float pages = std::exchange(pages_to_scroll_, 0.0F); pages != 0) {
      ImGui::SetScrollY(ImGui::GetScrollY() + pages * ImGui::GetWindowHeight());
    }
    heading("Side by side");
    draw_results(scene.baseline.value().analysis, scene.analysis);
    ImGui::Separator();
    const LayerResult& after = scene.selected_layer();
    heading(after.tensor);
    const LayerResult* before = scene.before(scene.selected());
    if (!before) return placeholder("The earlier analysis has no layer of this name.");
    draw_layers(*before, after);

    const float height = std::clamp(ImGui::GetWindowHeight() * 0.2F, 140.0F, 240.0F);
    subheading(kBefore.title, kBefore.explanation);
    before_.draw(scene, before->distribution.histograms, before->distribution.storage, height);
    subheading(kAfter.title, kAfter.explanation);
    after_.draw(scene, after.distribution.histograms, after.distribution.storage, height);
    scene.frame.add_figure("Side by side");
  }

  bool press_key(Scene& /*scene*/, std::string_view key) override {
    if (key == "l") {
      before_.toggle_scale();
      after_.toggle_scale();
    } else if (key == "j" || key == "k") {
      pages_to_scroll_ += key == "j" ? 0.4F : -0.4F;
    } else {
      return false;
    }
    return true;
  }

 private:
  HistogramPlot before_{"histograms-before"};
  HistogramPlot after_{"histograms-after"};
  float pages_to_scroll_ = 0;
};

}  // namespace

std::unique_ptr<View> make_side_by_side() { return std::make_unique<SideBySide>(); }

}  // namespace quantscope::viewer
