#include "core/analysis/wording.h"
#include "core/report/cells.h"
#include "wasm/viewer/controls.h"
#include "wasm/viewer/facts.h"
#include "wasm/viewer/plots/channel_plots.h"
#include "wasm/viewer/style/figure_text.h"
#include "wasm/viewer/style/glossary.h"
#include "wasm/viewer/style/theme.h"
#include "wasm/viewer/style/widgets.h"
#include "wasm/viewer/tabs/inspector_tabs.h"

namespace quantscope::viewer {
namespace {

void draw_facts(const WeightResult& weight) {
  const Facts facts("weight");
  facts.add("Shape", glossary::kShape, describe(weight.distribution.shape));
  if (weight.error.sqnr_db) facts.add("SQNR", glossary::kSqnr, sqnr_text(weight.error));
  if (const std::optional<double> median = median_channel_db(weight)) {
    facts.add("Median channel",
              "The SQNR that half of the channels reach. The whole tensor's is that of its widest "
              "channels.",
              text_of(report::outline::sqnr_cell(median)));
  }
  if (weight.error.reference_range) {
    facts.add("Range", "The weight's least and greatest value.",
              range_text(weight.error.reference_range));
  }
  facts.add_storage(weight.distribution);
}

class WeightsTab final : public View {
 public:
  void draw(Scene& scene) override {
    const std::span weights = follow(scene);
    if (weights.empty())
      return placeholder(
          scene.is_survey()
              ? "This layer has no weights."
              : "This layer has no weights, or none that both sides hold in the same form.");
    const auto name_at = [&](size_t index) {
      const WeightResult& weight = *weights[index];
      return name_of(weight) + (weight.error.sqnr_db ? " · " + sqnr_text(weight.error) : "");
    };
    const auto chosen =
        picker(scene, "weight", ImGui::GetContentRegionAvail().x, weights.size(), index_, name_at);
    index_ = chosen.value_or(index_);

    const Distribution& distribution = weights[index_]->distribution;
    histograms_.draw(scene, distribution.histograms, distribution.storage, plot_height(0.3F));
    ImGui::Separator();
    draw_facts(*weights[index_]);
    if (!distribution.channels) return;
    if (!plots_ || !plots_->shows(distribution)) {
      plots_.emplace(*weights[index_]);
      channel_ = plots_->worst();
    }
    ImGui::Separator();
    channel_ = plots_->draw(scene, channel_, plot_height(0.22F)).value_or(channel_);
    ImGui::Separator();
    plots_->draw_channel(scene, channel_, plot_height(0.22F));
  }

  bool press_key(Scene& scene, std::string_view key) override {
    const size_t count = follow(scene).size();
    if (key == "l") {
      histograms_.toggle_scale();
    } else if (key == "<" || key == ">") {
      index_ = stepped(index_, key == ">", count);
    } else if ((key == "," || key == ".") && plots_) {
      channel_ = stepped(channel_, key == ".", plots_->count());
    } else {
      return false;
    }
    return true;
  }

 private:
  std::span<const WeightResult* const> follow(const Scene& scene) {
    if (layer_ != scene.selected()) index_ = 0;
    layer_ = scene.selected();
    return scene.weights_of(layer_);
  }

  size_t layer_ = 0;
  size_t index_ = 0;
  size_t channel_ = 0;
  HistogramPlot histograms_{"weight-histograms"};
  std::optional<ChannelPlots> plots_;
};

}  // namespace

std::unique_ptr<View> make_weights_tab() { return std::make_unique<WeightsTab>(); }

}  // namespace quantscope::viewer
