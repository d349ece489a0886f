#include "core/quantize/plan.h"

#include <array>
#include <format>

#include "core/base/error.h"
#include "core/base/strings.h"
#include "core/quantize/layer_names.h"

namespace quantscope::quantize {
bool QuantPlan::has_any(EditKind kind) const {
  const auto first = lower_bound({kind, 0});
  return first != end() && first->kind == kind;
}

bool QuantPlan::adds_cost() const {
  return std::ranges::any_of(*this, [](PlanEdit edit) { return traits_of(edit.kind).adds_cost; });
}

QuantPlan QuantPlan::part(EditKind first, EditKind last) const {
  return {lower_bound({first, 0}), upper_bound({last})};
}

void QuantPlan::add(EditKind kind, std::span<const size_t> layers) {
  for (const size_t layer : layers) insert({kind, layer});
}

QuantPlan plan_for(const Scheme& scheme) {
  QuantPlan plan = {{EditKind::ranges}, {EditKind::weights}};
  if (!scheme.per_tensor) plan.insert({EditKind::per_channel});
  if (scheme.target) plan.insert({EditKind::settling});
  return plan;
}

std::string edit_names() {
  std::vector<std::string> names;
  for (const EditTraits& traits : kEditTraits) names.emplace_back(traits.name);
  return join(names);
}

EditKind kind_in(const std::string& word) {
  const auto found =
      std::ranges::find(kEditTraits, word.substr(0, word.find('=')), &EditTraits::name);
  if (found == kEditTraits.end()) {
    throw InputError("--remedy " + word, "there is no such remedy", "Use " + edit_names());
  }
  const auto kind = static_cast<EditKind>(found - kEditTraits.begin());
  if (kind == EditKind::settling && word != found->name) {
    throw InputError("--remedy " + word, "a target takes the model as a whole", "Name no layer");
  }
  return kind;
}

QuantPlan parse_plan(std::span<const std::string> words, const EditablePair& models) {
  QuantPlan plan;
  for (const std::string& word : words) {
    const EditKind kind = kind_in(word);
    if (word == traits_of(kind).name) {
      plan.insert({kind});
      continue;
    }
    const std::string name = word.substr(word.find('=') + 1);
    const std::vector<size_t> layers = layers_called(name, models);
    if (layers.empty()) {
      std::vector<std::string> known;
      for (const PairedLayer& layer : models.layers)
        known.insert(known.end(), {layer.name, layer.node, layer.op_type, layer.role});
      throw InputError("--remedy " + word, "the model has no such layer, operator or role",
                       std::format("The nearest is '{}'", closest_word(name, known)));
    }
    plan.add(kind, layers);
  }
  return plan;
}

bool applies_to(const std::string& word, const EditablePair& models) {
  const size_t equals = word.find('=');
  return equals == std::string::npos || !layers_called(word.substr(equals + 1), models).empty();
}

std::vector<std::string> words_for(const QuantPlan& plan, const EditablePair& models,
                                   bool names_layers) {
  std::vector<std::string> words;
  for (auto first = plan.begin(); first != plan.end(); first = plan.upper_bound({first->kind})) {
    const std::string kind(traits_of(first->kind).name);
    const bool is_everywhere = plan.contains({first->kind});
    if (is_everywhere && !names_layers) {
      words.push_back(kind);
      continue;
    }
    std::set<size_t> layers;
    for (size_t at = 0; at < models.layers.size(); ++at) {
      if (is_everywhere ? models.is_quantized(models.layers[at]) : plan.contains({first->kind, at}))
        layers.insert(at);
    }
    std::vector<std::string> names =
        names_layers ? std::vector<std::string>() : names_for(std::exchange(layers, {}), models);
    for (const size_t at : layers) names.push_back(models.layers[at].name);
    for (const std::string& name : names) words.push_back(std::format("{}={}", kind, name));
  }
  return words;
}

std::string describe(const QuantPlan& plan, const EditablePair& models) {
  std::vector<std::string> clauses;
  for (auto first = plan.begin(); first != plan.end();) {
    const EditKind kind = first->kind;
    const auto end = plan.upper_bound({kind});
    const auto count = static_cast<size_t>(std::distance(first, end));
    std::string where = kind == EditKind::activation ? "any layer that lacks it" : "all layers";
    if (!plan.contains({kind})) {
      where = count == 1 ? "'" + models.layers[first->layer].name + "'" : counted(count, "layer");
    }
    clauses.push_back(std::vformat(traits_of(kind).phrase, std::make_format_args(where)));
    first = end;
  }
  if (clauses.size() > 1) clauses.back().insert(0, "and ");
  return join(clauses);
}

}  // namespace quantscope::quantize
