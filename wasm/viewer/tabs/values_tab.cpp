#include <format>

#include "wasm/viewer/controls.h"
#include "wasm/viewer/plots/heat_maps.h"
#include "wasm/viewer/plots/plane_choice.h"
#include "wasm/viewer/style/figure_text.h"
#include "wasm/viewer/style/fonts.h"
#include "wasm/viewer/style/glossary.h"
#include "wasm/viewer/style/theme.h"
#include "wasm/viewer/style/widgets.h"
#include "wasm/viewer/tabs/inspector_tabs.h"

namespace quantscope::viewer {
namespace {

std::string sample_label(const Scene& scene, const PlaneChoice& choice, size_t sample) {
  const auto named = [&](const std::string& name) { return std::format("{}  #{}", name, sample); };
  for (const Plane& plane : choice.excerpts_in(scene.selected_layer()).planes) {
    if (plane.sample == sample) return named(plane.sample_name);
  }
  for (const SampleResult& each : scene.analysis.worst_samples) {
    if (each.index == sample) return named(each.name);
  }
  return std::format("Sample {}", sample);
}

void pick(Scene& scene, const char* name, float width, const Choices& choices, size_t current,
          std::optional<size_t>& setting, const std::function<std::string(size_t)>& label_of) {
  const auto chosen =
      picker(scene, name, width, choices.count(), choices.index_of(current).value_or(0),
             [&](size_t index) { return label_of(choices.at(index)); });
  if (chosen) setting = choices.at(*chosen);
}

void draw_pickers(Scene& scene, const PlaneChoice& choice) {
  constexpr float kChannelWidth = 160;
  const float room = ImGui::GetContentRegionAvail().x;
  pick(scene, "sample", choice.axis ? room - kChannelWidth - ImGui::GetStyle().ItemSpacing.x : room,
       choice.samples, choice.key.sample, scene.settings.sample,
       [&](size_t sample) { return sample_label(scene, choice, sample); });
  if (!choice.axis) return;
  ImGui::SameLine();
  pick(scene, "channel", kChannelWidth, choice.channels, choice.key.channel, scene.settings.channel,
       [](size_t channel) { return std::format("Channel {}", channel); });
  scene.frame.mark_item(std::format("shown-channel:{}", choice.key.channel));
}

void draw_element(Scene& scene, const PlaneChoice& choice, const WorstElement& element, int row) {
  ImGui::TableNextRow();
  ImGui::TableNextColumn();
  ImGui::PushID(row);
  if (ImGui::Selectable("##element", false, ImGuiSelectableFlags_SpanAllColumns)) {
    scene.settings.sample = element.sample;
    if (choice.axis && *choice.axis < element.at.size())
      scene.settings.channel = element.at[*choice.axis];
  }
  ImGui::PopID();
  scene.frame.mark_item(std::format("element:{}", row));
  ImGui::SameLine(0, 0);
  text(std::to_string(element.sample));
  for (const std::string& cell : {describe(element.at), std::format("{:.4g}", element.reference),
                                  std::format("{:.4g}", element.candidate),
                                  figure_text(element.candidate - element.reference)}) {
    ImGui::TableNextColumn();
    text(cell);
  }
}

void draw_worst_elements(Scene& scene, const PlaneChoice& choice, const char* reference_name) {
  const std::vector<WorstElement>& elements =
      choice.excerpts_in(scene.selected_layer()).worst_elements;
  if (elements.empty()) return;
  subheading("Worst elements",
             "The largest errors in all samples and channels. Click one to see its plane.");
  ImGui::PushFont(nullptr, kSmallSize);
  ImGui::PushStyleVar(ImGuiStyleVar_CellPadding, {4, 3});
  if (ImGui::BeginTable("elements", 5,
                        ImGuiTableFlags_BordersInnerH | ImGuiTableFlags_SizingStretchProp)) {
    for (const char* title : {"Sample", "At", reference_name, "Candidate", "Error"}) {
      ImGui::TableNextColumn();
      text(title, palette().muted);
    }
    for (int row = 0; const WorstElement& element : elements)
      draw_element(scene, choice, element, row++);
    ImGui::EndTable();
  }
  ImGui::PopStyleVar();
  ImGui::PopFont();
}

class ValuesTab final : public View {
 public:
  void draw(Scene& scene) override {
    if (scene.analysis.provenance.redacted) return placeholder(glossary::kRedacted);
    const PlaneChoice choice(scene);
    const LayerResult& layer = scene.selected_layer();
    if (layer.accumulated.elements == 0)
      return placeholder("This tensor has no elements to compare.");
    draw_view_buttons(scene, choice);
    if (choice.samples.count() == 0) {
      return placeholder(
          "The analysis holds no values of this layer. Compare the files in the page to see any of "
          "them.");
    }
    draw_pickers(scene, choice);
    tell_of_substitutes(scene, choice);

    const bool is_replayed = choice.view == ErrorView::isolated && layer.replay;
    const char* reference_name = is_replayed ? "Replay" : "Reference";
    if (show_plane(scene, choice)) {
      maps_->draw_maps(scene, reference_name);
      if (can_sharpen(scene, choice) &&
          button(scene, "sharpen", "Show every element", "Run this sample again (r)"))
        sharpened_ = choice.key;
      ImGui::Separator();
      const std::optional<Storage>& storage = layer.distribution.storage;
      maps_->draw_scatter(scene, reference_name, storage ? storage->limits : std::nullopt,
                          plot_height(0.3F));
    }
    draw_worst_elements(scene, choice, reference_name);
  }

  bool press_key(Scene& scene, std::string_view key) override {
    const PlaneChoice choice(scene);
    const auto step = [](const Choices& choices, size_t current, bool forwards,
                         std::optional<size_t>& setting) {
      if (const auto index = choices.index_of(current))
        setting = choices.at(stepped(*index, forwards, choices.count()));
    };
    if (key == "," || key == ".") {
      step(choice.channels, choice.key.channel, key == ".", scene.settings.channel);
    } else if (key == "<" || key == ">") {
      step(choice.samples, choice.key.sample, key == ">", scene.settings.sample);
    } else if (key == "i") {
      scene.settings.error =
          choice.view == ErrorView::isolated ? ErrorView::accumulated : ErrorView::isolated;
    } else if (key == "r" && can_sharpen(scene, choice)) {
      sharpened_ = choice.key;
    } else {
      return false;
    }
    return true;
  }

 private:
  static void draw_view_buttons(Scene& scene, const PlaneChoice& choice) {
    const bool is_isolated = choice.view == ErrorView::isolated;
    if (has_own_error(scene.selected_layer())) {
      if (button(scene, "error:isolated", "Isolated", glossary::kIsolated, is_isolated))
        scene.settings.error = ErrorView::isolated;
      ImGui::SameLine(0, 2);
    }
    if (button(scene, "error:accumulated", "Accumulated", glossary::kAccumulated, !is_isolated) &&
        is_isolated)
      scene.settings.error = ErrorView::accumulated;
    if (scene.settings.sample || scene.settings.channel) {
      align_right(button_width("Back to the worst"));
      if (button(scene, "worst-plane", "Back to the worst",
                 "Show each layer's own worst sample and channel.")) {
        scene.settings.sample = scene.settings.channel = std::nullopt;
      }
    }
  }

  static void tell_of_substitutes(const Scene& scene, const PlaneChoice& choice) {
    const Settings& settings = scene.settings;
    const bool has_sample = settings.sample.value_or(choice.key.sample) == choice.key.sample;
    if (has_sample &&
        (!choice.axis || settings.channel.value_or(choice.key.channel) == choice.key.channel))
      return;
    ImGui::PushFont(nullptr, kSmallSize);
    wrapped_text(std::format("{} {} of this layer is not in the analysis, so this is its worst.",
                             has_sample ? "Channel" : "Sample",
                             has_sample ? *settings.channel : *settings.sample),
                 palette().warning);
    ImGui::PopFont();
  }

  bool can_sharpen(const Scene& scene, const PlaneChoice& choice) const {
    return scene.planes.can_recompute && choice.held && maps_ && maps_->is_pooled() &&
           sharpened_ != choice.key;
  }

  /// Makes the maps those of the choice, or says why they are not.
  bool show_plane(Scene& scene, const PlaneChoice& choice) {
    const PlaneStore::Answer* answer = scene.planes.find(choice.key);
    const bool is_recomputed = answer && !choice.excerpts_in(answer->layer).planes.empty();
    const Plane* plane =
        is_recomputed ? &choice.excerpts_in(answer->layer).planes.front() : choice.held;
    if (!answer && (!plane || sharpened_ == choice.key)) {
      scene.planes.ask(choice.key);
      placeholder("Running this sample again…");
    } else if (answer && !is_recomputed) {
      wrapped_text(answer->failure.empty() ? "The two sides have no such plane in this sample."
                                           : answer->failure,
                   palette().danger);
    }
    if (!plane) return false;
    const Source source = {choice.key, choice.view, is_recomputed};
    if (!maps_ || source != source_) maps_.emplace(*plane);
    source_ = source;
    return true;
  }

  using Source = std::tuple<PlaneKey, ErrorView, bool>;

  std::optional<HeatMaps> maps_;
  Source source_;
  std::optional<PlaneKey> sharpened_;  ///< the held plane that was asked for in full
};

}  // namespace

std::unique_ptr<View> make_values_tab() { return std::make_unique<ValuesTab>(); }

}  // namespace quantscope::viewer
