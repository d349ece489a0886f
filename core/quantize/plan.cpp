#include "core/quantize/plan.h"

#include <array>
#include <format>

#include "core/base/error.h"
#include "core/base/strings.h"

namespace quantscope::quantize {
namespace {

/// In the order of the enum.
constexpr auto kNames = std::to_array<std::string_view>(
    {"activation", "equalize", "ranges", "minmax", "weights", "per-channel", "8-bit", "7-bit",
     "biases", "round", "16-bit", "float", "settle"});

std::vector<size_t> layers_called(std::string_view name, const ModelPair& models) {
  const std::vector<PairedLayer>& layers = models.layers;
  const auto matching = [&](std::string PairedLayer::* member) {
    std::vector<size_t> found;
    for (size_t layer = 0; layer < layers.size(); ++layer) {
      if (layers[layer].*member == name) found.push_back(layer);
    }
    return found;
  };
  for (const auto member : {&PairedLayer::name, &PairedLayer::node, &PairedLayer::op_type}) {
    if (std::vector<size_t> found = matching(member); !found.empty()) return found;
  }
  const auto own = models.layer_of.find(name);
  return own == models.layer_of.end() ? std::vector<size_t>() : std::vector{own->second};
}

std::string clause_for(EditKind kind, const std::string& where) {
  using enum EditKind;
  switch (kind) {
    case activation: return "put back the activation of " + where;
    case equalization: return "equalize the channels of " + where;
    case ranges: return "calibrate " + where + " anew";
    case min_max: return "calibrate " + where + " by min/max";
    case weights: return "encode the weights of " + where + " anew";
    case per_channel: return "give the weights of " + where + " a scale for each channel";
    case eight_bits: return "give the weights of " + where + " 8 bits";
    case seven_bits: return "keep the weights of " + where + " within 7 bits";
    case biases: return "correct the biases of " + where;
    case rounding: return "tune the rounding of " + where;
    case wide: return "give the results of " + where + " 16 bits";
    case to_float: return "keep " + where + " in float";
    case settling: break;
  }
  return "choose encodings that the target keeps";
}

}  // namespace

std::string_view name_of(EditKind kind) { return kNames[static_cast<size_t>(kind)]; }

bool needs_data(EditKind kind) {
  using enum EditKind;
  return kind == equalization || kind == ranges || kind == min_max || kind == biases ||
         kind == rounding;
}

bool QuantPlan::has_any(EditKind kind) const {
  const auto first = lower_bound({kind, 0});
  return first != end() && first->kind == kind;
}

void QuantPlan::add(EditKind kind, std::span<const size_t> layers) {
  for (const size_t layer : layers) insert({kind, layer});
}

EditKind kind_in(const std::string& word) {
  const auto found = std::ranges::find(kNames, word.substr(0, word.find('=')));
  if (found == kNames.end()) {
    throw InputError("--remedy " + word, "there is no such remedy",
                     "Use " + join(std::vector<std::string>(kNames.begin(), kNames.end())));
  }
  const auto kind = static_cast<EditKind>(found - kNames.begin());
  if (kind == EditKind::settling && word != *found) {
    throw InputError("--remedy " + word, "a target takes the model as a whole", "Name no layer");
  }
  return kind;
}

QuantPlan parse_plan(std::span<const std::string> words, const ModelPair& models) {
  QuantPlan plan;
  for (const std::string& word : words) {
    const EditKind kind = kind_in(word);
    if (word == name_of(kind)) {
      plan.insert({kind});
      continue;
    }
    const std::string name = word.substr(word.find('=') + 1);
    const std::vector<size_t> layers = layers_called(name, models);
    if (layers.empty()) {
      std::vector<std::string> known;
      for (const PairedLayer& layer : models.layers)
        known.insert(known.end(), {layer.name, layer.node, layer.op_type});
      throw InputError("--remedy " + word, "the model has no such layer or operator",
                       std::format("The nearest is '{}'", closest_word(name, known)));
    }
    plan.add(kind, layers);
  }
  return plan;
}

std::vector<std::string> words_for(const QuantPlan& plan, const ModelPair& models) {
  constexpr size_t kFewestToShorten = 3;
  std::vector<std::string> words;
  for (const auto [kind, layer] : plan) {
    std::string word(name_of(kind));
    if (layer != PlanEdit::kEverywhere) {
      if (plan.contains({kind})) continue;
      const PairedLayer& own = models.layers[layer];
      const std::vector<size_t> kin = layers_called(own.op_type, models);
      const bool has_all =
          kin.size() >= kFewestToShorten &&
          std::ranges::all_of(kin, [&](size_t each) { return plan.has(kind, each); });
      if (has_all && layer != kin.front()) continue;
      word += "=" + (has_all ? own.op_type : own.name);
    }
    words.push_back(std::move(word));
  }
  return words;
}

std::string describe(const QuantPlan& plan, const ModelPair& models) {
  std::vector<std::string> clauses;
  for (auto first = plan.begin(); first != plan.end();) {
    const EditKind kind = first->kind;
    const auto end = plan.upper_bound({kind});
    const auto count = static_cast<size_t>(std::distance(first, end));
    std::string where = kind == EditKind::activation ? "any layer that lacks it" : "all layers";
    if (!plan.contains({kind})) {
      where = count == 1 ? "'" + models.layers[first->layer].name + "'" : counted(count, "layer");
    }
    clauses.push_back(clause_for(kind, where));
    first = end;
  }
  if (clauses.size() > 1) clauses.back().insert(0, "and ");
  return join(clauses);
}

}  // namespace quantscope::quantize
