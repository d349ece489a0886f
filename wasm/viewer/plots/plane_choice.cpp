#include "wasm/viewer/plots/plane_choice.h"

#include <algorithm>

#include "wasm/viewer/plots/sqnr_axis.h"

namespace quantscope::viewer {

void Choices::add(size_t number) {
  if (!index_of(number)) some_.push_back(number);
}

std::optional<size_t> Choices::index_of(size_t number) const {
  if (all_ > 0) return number < all_ ? std::optional(number) : std::nullopt;
  const auto found = std::ranges::find(some_, number);
  return found == some_.end() ? std::nullopt : std::optional<size_t>(found - some_.begin());
}

bool has_own_error(const LayerResult& layer) { return sqnr_of(layer.isolated) < kMaxSqnrDb; }

const Excerpts& PlaneChoice::excerpts_in(const LayerResult& layer) const {
  return view == ErrorView::isolated ? layer.isolated_excerpts : layer.accumulated_excerpts;
}

PlaneChoice::PlaneChoice(const Scene& scene)
    : view(has_own_error(scene.selected_layer()) ? scene.settings.error : ErrorView::accumulated),
      key{scene.selected()} {
  const LayerResult& layer = scene.selected_layer();
  const std::vector<Plane>& planes = excerpts_in(layer).planes;
  const std::optional<Channels>& figures = layer.distribution.channels;
  const PlaneLayout layout =
      planes.empty() ? PlaneLayout(layer.distribution.shape,
                                   figures ? std::optional(figures->axis) : std::nullopt)
                     : PlaneLayout(planes.front().shape, planes.front().axis);
  axis = layout.axis();
  if (scene.planes.can_recompute) {
    samples = Choices(scene.analysis.samples);
    channels = Choices(layout.channels());
  }

  const auto choose = [](const Choices& choices, std::optional<size_t> wish, size_t otherwise) {
    return wish && choices.index_of(*wish) ? *wish : otherwise;
  };
  for (const Plane& plane : planes) samples.add(plane.sample);
  const std::vector<SampleResult>& worst = scene.analysis.worst_samples;
  const size_t worst_overall = worst.empty() ? 0 : worst.front().index;
  key.sample = choose(samples, scene.settings.sample,
                      planes.empty() ? worst_overall : planes.front().sample);

  for (const Plane& plane : planes) {
    if (plane.sample == key.sample) channels.add(plane.channel);
  }
  const auto of_sample = std::ranges::find(planes, key.sample, &Plane::sample);
  size_t worst_channel =
      axis && figures && !figures->worst.empty() ? figures->worst.front().index : 0;
  if (!planes.empty())
    worst_channel = (of_sample == planes.end() ? planes.front() : *of_sample).channel;
  key.channel = choose(channels, scene.settings.channel, worst_channel);

  for (const Plane& plane : planes) {
    if (plane.sample == key.sample && plane.channel == key.channel) held = &plane;
  }
}

}  // namespace quantscope::viewer
