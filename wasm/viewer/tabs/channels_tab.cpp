#include "wasm/viewer/controls.h"
#include "wasm/viewer/plots/channel_plots.h"
#include "wasm/viewer/plots/plane_choice.h"
#include "wasm/viewer/style/widgets.h"
#include "wasm/viewer/tabs/inspector_tabs.h"

namespace quantscope::viewer {
namespace {

class ChannelsTab final : public View {
 public:
  void draw(Scene& scene) override {
    if (!follow(scene))
      return placeholder(
          "This tensor has no channels, or their number changes from sample to sample.");
    const size_t channel = selected(scene);
    draw_worst(scene, channel);
    if (const auto clicked = plots_->draw(scene, channel, plot_height(0.28F)))
      scene.settings.channel = clicked;
    ImGui::Separator();
    plots_->draw_channel(scene, channel, plot_height(0.25F));
  }

  bool press_key(Scene& scene, std::string_view key) override {
    if ((key != "," && key != ".") || !follow(scene)) return false;
    scene.settings.channel = stepped(selected(scene), key == ".", plots_->count());
    return true;
  }

 private:
  bool follow(const Scene& scene) {
    const Distribution& distribution = scene.selected_layer().distribution;
    if (!distribution.channels) return false;
    if (!plots_ || !plots_->shows(distribution)) plots_.emplace(scene.selected_layer());
    return true;
  }

  static void draw_worst(Scene& scene, size_t selected) {
    const std::vector<WorstChannel>& worst = scene.selected_layer().distribution.channels->worst;
    if (worst.size() < 2) return;
    subheading("Worst", "The channels with the lowest accumulated SQNR, the worst first.");
    for (const WorstChannel& channel : worst) {
      const std::string number = std::to_string(channel.index);
      ImGui::SameLine();
      if (button(scene, "worst-channel:" + number, number.c_str(), "Show this channel",
                 channel.index == selected))
        scene.settings.channel = channel.index;
    }
  }

  /// Unless the user has chosen one, the one that the Values tab shows.
  size_t selected(const Scene& scene) const {
    const PlaneChoice plane(scene);
    const size_t usual = plane.axis && plane.held ? plane.key.channel : plots_->worst();
    return std::min(scene.settings.channel.value_or(usual), plots_->count() - 1);
  }

  std::optional<ChannelPlots> plots_;
};

}  // namespace

std::unique_ptr<View> make_channels_tab() { return std::make_unique<ChannelsTab>(); }

}  // namespace quantscope::viewer
