#include <format>
#include <ranges>

#include "core/analysis/wording.h"
#include "core/base/strings.h"
#include "core/report/cells.h"
#include "wasm/viewer/facts.h"
#include "wasm/viewer/plots/histogram_plot.h"
#include "wasm/viewer/style/figure_text.h"
#include "wasm/viewer/style/glossary.h"
#include "wasm/viewer/style/theme.h"
#include "wasm/viewer/style/widgets.h"
#include "wasm/viewer/tabs/inspector_tabs.h"

namespace quantscope::viewer {
namespace {

void add_replay(const Facts& facts, const LayerResult& layer, size_t samples) {
  if (layer.replay) {
    facts.add("Replay", glossary::kReplay,
              std::format("{} at most; {} beyond rounding",
                          report::outline::replay_cell(layer.replay).text,
                          percent(layer.replay->unexplained)));
  }
  const std::optional<CodeDifferences>& codes = layer.code_differences;
  if (!codes) return;
  const std::string reach = ", by up to " + counted(codes->largest, "code");
  facts.add("Differing", glossary::kDiffering,
            report::outline::differing_cell(layer).text + (codes->differing > 0 ? reach : ""));
  constexpr size_t kShown = 3;
  std::vector<std::string> lines;
  for (const DifferingCode& code : codes->first | std::views::take(kShown)) {
    lines.push_back(report::outline::differing_code_cell(code, samples).text);
  }
  if (lines.empty()) return;
  facts.add("First to differ", "Where the codes differ: the candidate's, and then the reference's.",
            join(lines, "\n"));
}

void add_values(const Facts& facts, const ErrorFigures& error) {
  if (error.reference_range || error.candidate_range) {
    facts.add("Reference range", "The reference's least and greatest value.",
              range_text(error.reference_range));
    facts.add("Candidate range", "The candidate's least and greatest value.",
              range_text(error.candidate_range));
  }
  if (error.non_finite > 0) {
    facts.add("NaN or infinite", "The other figures leave these elements out.",
              std::format("{} of {}; {} only in the candidate", error.non_finite, error.elements,
                          error.new_non_finite));
  }
  if (error.mismatches > 0) {
    facts.add("Mismatches", "The elements of this integer or boolean tensor that differ.",
              std::format("{} of {}", error.mismatches, error.elements));
  }
}

class OverviewTab final : public View {
 public:
  void draw(Scene& scene) override {
    const LayerResult& layer = scene.selected_layer();
    // What a replay finds matters more than any figure.
    if (layer.replay && layer.replay->diverges) wrapped_text(layer.replay->fault, palette().danger);
    histograms_.draw(scene, layer.distribution.histograms, layer.distribution.storage,
                     plot_height(0.36F));
    ImGui::Separator();
    if (layer.replay || layer.code_differences) {
      add_replay(Facts("replay"), layer, scene.analysis.samples);
      ImGui::Separator();
    }
    if (layer.isolated) {
      Facts("errors", {{"Isolated", glossary::kIsolated}, {"Accumulated", glossary::kAccumulated}})
          .add_errors({*layer.isolated, layer.accumulated});
    } else {
      Facts("error", {{"Accumulated", glossary::kAccumulated}}).add_errors({layer.accumulated});
      wrapped_text("No isolated error: " + layer.isolated_missing + ".", palette().muted);
    }
    ImGui::Separator();
    const Facts facts("values");
    if (layer.impact)
      facts.add("Impact", glossary::kImpact, impact_text(scene.analysis, layer.impact));
    add_values(facts, layer.accumulated);
    facts.add_storage(layer.distribution);
  }

  bool press_key(Scene& /*scene*/, std::string_view key) override {
    if (key == "l") histograms_.toggle_scale();
    return key == "l";
  }

 private:
  HistogramPlot histograms_{"histograms"};
};

}  // namespace

std::unique_ptr<View> make_overview_tab() { return std::make_unique<OverviewTab>(); }

}  // namespace quantscope::viewer
