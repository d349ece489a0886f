#include "wasm/viewer/scene.h"

#include <imgui_internal.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/base/strings.h"
#include "core/report/language_sections.h"
#include "core/report/layer_names.h"
#include "wasm/viewer/style/widgets.h"

namespace quantscope::viewer {

void FrameReport::mark(const std::string& name, Rectangle area) {
  const ImRect& clip = ImGui::GetCurrentWindow()->ClipRect;
  const Rectangle visible = {ImMax(area.min, clip.Min), ImMin(area.max, clip.Max)};
  if (visible.size().x > 0 && visible.size().y > 0) landmarks[name] = visible;
}

void FrameReport::mark_item(const std::string& name) {
  if (!ImGui::IsItemVisible()) return;
  landmarks[name] = {ImGui::GetItemRectMin(), ImGui::GetItemRectMax()};
}

void FrameReport::add_figure(std::string title) {
  const ImRect panel = ImGui::GetCurrentWindow()->Rect();
  figures.emplace_back(std::move(title), Rectangle{panel.Min, panel.Max});
}

void FrameReport::add_figure_since(std::string title, ImVec2 corner) {
  const ImVec2 margin = {4, 4};
  const ImRect area(
      corner - margin,
      ImGui::GetCursorScreenPos() + ImVec2(ImGui::GetContentRegionAvail().x + margin.x, -margin.y));
  if (ImGui::GetCurrentWindow()->Rect().Contains(area))
    figures.emplace_back(std::move(title), Rectangle{area.Min, area.Max});
}

namespace {

/// In a model that is not fine, a layer with this share of the impact is bad at any SQNR.
constexpr double kDominantShare = 0.5;

double impact_noise(const LayerResult& layer) {
  if (!layer.impact || layer.is_auxiliary) return 0;
  return std::pow(10, -std::max(layer.impact->sqnr_db.value_or(kMaxSqnrDb), 0.0) / 10);
}

}  // namespace

Scene::Scene(Analysis shown) : analysis(std::move(shown)), weights_(analysis.layers.size()) {
  for (size_t i = 0; i < analysis.layers.size(); ++i)
    by_tensor_.emplace(analysis.layers[i].tensor, i);
  for (const WeightResult& weight : analysis.weights) {
    if (const auto layer = find_layer(weight.layer)) weights_[*layer].push_back(&weight);
  }
  ranks_.resize(analysis.layers.size());
  for (size_t rank = 0; const LayerResult* layer : rank_layers(analysis)) {
    ranks_[layer - analysis.layers.data()] = rank++;
    total_impact_ += impact_noise(*layer);
  }
  if (is_survey()) {
    const auto first = std::ranges::find_if(weights_, [](auto& list) { return !list.empty(); });
    if (first != weights_.end()) selected_ = first - weights_.begin();
  } else if (const LayerResult* suspect = prime_suspect(analysis)) {
    selected_ = suspect - analysis.layers.data();
  }
  refilter();
}

void Scene::select(size_t layer) {
  if (layer != selected_) settings.channel.reset();
  selected_ = layer;
}

std::optional<size_t> Scene::find_layer(std::string_view tensor) const {
  const auto found = by_tensor_.find(tensor);
  return found == by_tensor_.end() ? std::nullopt : std::optional(found->second);
}

const LayerResult* Scene::before(size_t layer) const {
  const std::optional<size_t> index = baseline ? baseline->counterparts[layer] : std::nullopt;
  return index ? &baseline->analysis.layers[*index] : nullptr;
}

double Scene::impact_share(const LayerResult& layer) const {
  return total_impact_ > 0 ? impact_noise(layer) / total_impact_ : 0;
}

const std::string& Scene::label_of(size_t layer, float width) const {
  if (std::exchange(label_width_, width) != width || labels_.empty()) {
    std::vector<std::string_view> names;
    for (const LayerResult& each : analysis.layers) names.push_back(each.tensor);
    labels_ = fitted(names, width);
  }
  return labels_[layer];
}

Severity Scene::severity_of(const ErrorFigures& error) const {
  const double sqnr_db = error.sqnr_db.value_or(kMaxSqnrDb);
  if (error.new_non_finite > 0 || sqnr_db < settings.filter.bad_db) return Severity::bad;
  return sqnr_db < settings.filter.doubtful_db ? Severity::doubtful : Severity::fine;
}

Severity Scene::severity_of(const LayerResult& layer) const {
  const bool is_faulty = (layer.replay && layer.replay->diverges) ||
                         (layer.code_differences && layer.code_differences->differing > 0);
  const bool is_to_blame = analysis.verdict.status > Status::fine &&
                           (is_blamed(layer, analysis) || impact_share(layer) >= kDominantShare);
  if (is_faulty || is_to_blame) return Severity::bad;
  return std::max(severity_of(layer.isolated ? *layer.isolated : layer.accumulated),
                  severity_of(layer.impact.value_or(ErrorFigures())));
}

bool Scene::finds(std::span<const std::string_view> texts) const {
  return std::ranges::all_of(search_words_, [&](const std::string& word) {
    return std::ranges::any_of(texts, [&](std::string_view text) {
      const std::string name = lower_case(text);
      return name.contains(word) ||
             (word.contains('.') && join(report::module_path(name), ".").contains(word));
    });
  });
}

void Scene::refilter() {
  const Filter& filter = settings.filter;
  search_words_.clear();
  for (const std::string_view word : split(filter.search, ' ')) {
    if (!word.empty()) search_words_.push_back(lower_case(word));
  }
  shown_.clear();
  for (const LayerResult& layer : analysis.layers) {
    const std::string role = report::outline::role_text(layer);
    std::vector<std::string_view> names = {layer.tensor, layer.op_type, layer.candidate_tensor,
                                           role};
    names.insert(names.end(), layer.nodes.begin(), layer.nodes.end());
    for (const WeightResult* weight : weights_[shown_.size()]) names.push_back(weight->tensor);
    shown_.push_back((filter.op_type.empty() || layer.op_type == filter.op_type) &&
                     severity_of(layer) >= filter.least_severity && finds(names));
  }
}

}  // namespace quantscope::viewer
