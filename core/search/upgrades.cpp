#include "core/search/upgrades.h"

#include <cmath>
#include <numeric>

#include "core/graph/operators.h"
#include "core/search/cost.h"
#include "core/search/sensitivity.h"

namespace quantscope::search {
namespace {

/// Upgrading every layer's elementwise work counts as much as this share of the multiply-adds.
constexpr double kCostOfAllLayers = 0.1;
constexpr double kMostLayersInFloat = 0.25;

struct Upgrade {
  size_t layer = 0;
  NameSet products;  ///< that it takes above 8 bits, by their outputs
  bool is_at_an_end = false;
  double noise = 0;
};

/// The layer that a tensor's encoding belongs to: that of the first tensor to share it.
ByName<size_t> owners_of_encodings(const quantize::EditablePair& models) {
  ByName<size_t> owners;
  for (const quantize::RangeGroup& group : models.groups) {
    for (const std::string& name : group.tensors)
      owners[name] = models.layer_of.at(group.tensors[0]);
  }
  return owners;
}

/// The layers with a weight that `eight_bits` or `float_inputs` would change.
std::vector<Upgrade> weight_upgrades(quantize::EditKind kind, const quantize::EditablePair& models,
                                     const EncodedModel& draft) {
  const auto is_changed = [&](const std::string& name) {
    const auto entry = draft.encodings.tensors.find(name);
    if (entry == draft.encodings.tensors.end()) return false;
    const Encoding& weight = entry->second;
    return kind == quantize::EditKind::float_inputs
               ? weight.rounds_input_to_int8()
               : weight.codes().max - weight.codes().min < INT8_MAX;
  };
  std::vector<Upgrade> upgrades;
  for (size_t at = 0; at < models.layers.size(); ++at) {
    if (std::ranges::any_of(models.layers[at].constants, is_changed)) upgrades.push_back({at});
  }
  return upgrades;
}

std::vector<Upgrade> possible_upgrades(quantize::EditKind kind,
                                       const quantize::EditablePair& models,
                                       const EncodedModel& draft) {
  if (kind == quantize::EditKind::eight_bits || kind == quantize::EditKind::float_inputs)
    return weight_upgrades(kind, models, draft);
  const ByName<size_t> owners = owners_of_encodings(models);
  std::map<size_t, Upgrade> upgrades;
  for (const quantize::RangeGroup& group : models.groups) {
    const auto entry = draft.encodings.tensors.find(group.tensors[0]);
    if (entry == draft.encodings.tensors.end() || bits_of(entry->second.type) >= 16) continue;
    upgrades[owners.at(entry->first)].is_at_an_end |=
        group.is_at_an_end && !models.layers[owners.at(entry->first)].nodes.empty();
  }
  for (size_t at = 0; kind == quantize::EditKind::to_float && at < models.layers.size(); ++at) {
    if (models.is_quantized(models.layers[at])) upgrades[at];
  }
  const GraphIndex index(draft.model.graph);
  for (const Node& node : draft.model.graph.nodes) {
    if (!multiplies_matrices(node.op_type)) continue;
    const auto charge = [&](const ByName<size_t>& layers, const std::string& tensor) {
      const auto layer = layers.find(tensor);
      if (layer != layers.end() && upgrades.contains(layer->second))
        upgrades[layer->second].products.insert(node.outputs[0]);
    };
    for (const size_t operand : {0, 1})
      charge(owners, coded_source(node.input(operand), index, models.given.encodings));
    if (kind == quantize::EditKind::to_float) charge(models.layer_of, node.outputs[0]);
  }
  std::vector<Upgrade> list;
  for (auto& [layer, upgrade] : upgrades) list.emplace_back(std::move(upgrade)).layer = layer;
  return list;
}

void measure_noise(quantize::EditKind kind, const SearchContext& search,
                   const quantize::Draft& draft, const SampleSet& samples, const Host& host,
                   std::vector<Upgrade>& upgrades) {
  const quantize::EditablePair& models = search.models();
  std::vector<quantize::PairedLayer> layers;
  for (const Upgrade& upgrade : upgrades) {
    quantize::PairedLayer& layer = layers.emplace_back(models.layers[upgrade.layer]);
    if (kind == quantize::EditKind::wide && layer.linear) layer.constants.clear();
  }
  const size_t count = std::min(
      std::clamp<size_t>(2048 / std::max<size_t>(layers.size(), 1), 3, 16), samples.size());
  const auto impacts = measure_impacts(draft.source.model, draft.encoded, layers,
                                       search.criterion(), samples.part(0, count), host);
  for (size_t i = 0; i < upgrades.size(); ++i) upgrades[i].noise = noise_of(impacts[i]);
}

}  // namespace

std::vector<quantize::QuantPlan> plan_upgrades(quantize::EditKind kind,
                                               const quantize::QuantPlan& present,
                                               const UpgradeLimits& limits, SearchContext& search,
                                               const SampleSet& samples, const Host& host) {
  const quantize::EditablePair& models = search.models();
  const quantize::Draft draft = search.builder().draft(present);
  std::vector<Upgrade> open = possible_upgrades(kind, models, draft.encoded);
  if (open.empty()) return {};
  measure_noise(kind, search, draft, samples, host, open);

  const TensorMap inputs = samples.load(0).inputs;
  ByName<double> unpaid = multiply_adds(models.exact, inputs);
  double all = 0;
  for (const auto& [output, count] : unpaid) all += count;
  const auto price_of = [&](const Upgrade& upgrade) {
    double price = 0;
    for (const std::string& product : upgrade.products)
      price += unpaid.at(product) / std::max(all, 1.0);
    return price;
  };
  const double base_price =
      kCostOfAllLayers / static_cast<double>(std::max<size_t>(open.size(), 1));
  const auto merit_of = [&](const Upgrade& upgrade) {
    return std::pair(limits.ends_first && upgrade.is_at_an_end,
                     upgrade.noise / (price_of(upgrade) + base_price));
  };

  const auto most =
      kind == quantize::EditKind::to_float
          ? static_cast<size_t>(std::ceil(kMostLayersInFloat * static_cast<double>(open.size())))
          : open.size();
  double room = limits.most_wide_share - cost_of(draft.encoded, inputs).wide_share;
  double noise = std::accumulate(open.begin(), open.end(), 0.0,
                                 [](double sum, const Upgrade& each) { return sum + each.noise; });
  double next_level = INFINITY;
  quantize::QuantPlan taken;
  std::vector<quantize::QuantPlan> levels;
  while (!open.empty() && taken.size() < most) {
    const auto best = std::ranges::max_element(open, {}, merit_of);
    const Upgrade upgrade = std::move(*best);
    open.erase(best);
    if (limits.most_wide_share < 1 && price_of(upgrade) > std::max(room, 0.0)) continue;
    room -= price_of(upgrade);
    for (const std::string& product : upgrade.products) unpaid[product] = 0;
    taken.insert({kind, upgrade.layer});
    noise -= upgrade.noise;
    if (noise > next_level) continue;
    levels.push_back(taken);
    next_level = noise * std::pow(10, -0.1);
  }
  if (!taken.empty() && (levels.empty() || levels.back() != taken)) levels.push_back(taken);
  return levels;
}

}  // namespace quantscope::search
