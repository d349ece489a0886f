#include "core/search/import_costs.h"

#include <algorithm>
#include <cmath>

#include "core/base/strings.h"
#include "core/encodings/lifting/decode_model.h"
#include "core/encodings/quantized_graphs.h"
#include "core/encodings/writing/write.h"
#include "core/samples/sample_order.h"
#include "core/targets/chip_layers.h"
#include "core/targets/scales.h"

namespace quantscope::search {
namespace {

/// There may be hundreds of changes, and each takes one or two runs for every sample.
constexpr size_t kSamplesForCosts = 4;
/// The layers for 16 bits are those behind this share of all cost, up to that share of the layers.
constexpr double kShareOfCost = 0.9;
constexpr double kShareOfLayers = 0.25;

EncodedModel with_ends_only(EncodedModel model) {
  Encodings& encodings = model.encodings;
  std::erase_if(encodings.tensors,
                [&](const auto& entry) { return !encodings.coded_ends.contains(entry.first); });
  encodings.nodes.clear();
  return model;
}

/// The unrounded model, with one tensor as `from` has it.
Model with_tensor_of(EncodedModel plain, const EncodedModel& from, const std::string& tensor) {
  Graph& graph = plain.model.graph;
  if (const Tensor* constant = from.model.graph.constant(tensor)) {
    graph.constants[tensor] = *constant;
  } else if (from.encodings.tensors.contains(tensor)) {
    plain.encodings.tensors[tensor] = from.encodings.tensors.at(tensor);
  }
  const auto writes_it = [&](const Node& node) { return node.outputs[0] == tensor; };
  const auto writer = std::ranges::find_if(from.model.graph.nodes, writes_it);
  if (const auto own = std::ranges::find_if(graph.nodes, writes_it); own != graph.nodes.end()) {
    own->op_type = writer->op_type;
    own->attributes = writer->attributes;
  }
  return write_encodings(std::move(plain.model), plain.encodings);
}

std::vector<std::string> costliest_layers(const targets::Imported& imported) {
  ByName<double> noise;
  double total = 0;
  for (const AuditEntry& entry : imported.changes) {
    const double own = std::pow(10, entry.cost_db.value_or(0) / 10) - 1;
    noise[entry.layer] += own;
    total += own;
  }
  std::vector<std::string> layers;
  for (const Layer& layer : targets::find_chip_layers(imported.model)) {
    if (layer.is_quantized && layer.linear) layers.push_back(layer.tensor);
  }
  std::ranges::stable_sort(layers, std::greater(),
                           [&](const std::string& name) { return noise[name]; });
  const auto most =
      static_cast<size_t>(std::ceil(kShareOfLayers * static_cast<double>(layers.size())));
  size_t count = 0;
  for (double covered = 0; count < most && covered < kShareOfCost * total; ++count)
    covered += noise[layers[count]];
  layers.resize(count);
  return layers;
}

EncodedModel with_wide_layers(EncodedModel model, const std::vector<std::string>& layers) {
  for (const std::string& name : layers) {
    const auto entry = model.encodings.tensors.find(name);
    if (entry == model.encodings.tensors.end() || model.encodings.coded_ends.contains(name))
      continue;
    entry->second = targets::in_16_bits(entry->second);
  }
  return model;
}

}  // namespace

Model unrounded(const EncodedModel& model) {
  EncodedModel plain = with_ends_only(model);
  return edit_quantized_graphs(write_encodings(std::move(plain.model), plain.encodings),
                               [](Model part) { return unrounded(decode_model(std::move(part))); });
}

void measure_costs(const EncodedModel& model, targets::Imported& imported,
                   const Evaluator& evaluator, const Host& host) {
  if (imported.changes.empty()) return;
  const auto noise_of = [](const Score& score) { return std::pow(10, -score.sqnr_db / 10); };
  const Evaluator few = evaluator.first(kSamplesForCosts).on_target(nullptr);
  const double whole = noise_of(few.score(model));
  const EncodedModel plain = with_ends_only(model);
  const Evaluator shared = few.for_workers();
  SampleOrder order;
  order.run(host.workers, host.workers.count(), imported.changes.size(), [&](size_t index) {
    AuditEntry& entry = imported.changes[index];
    if (!model.encodings.coded_ends.contains(entry.tensor) && whole > 0) {
      const auto noise_as_in = [&](const EncodedModel& from) {
        return noise_of(shared.score(with_tensor_of(plain, from, entry.tensor)));
      };
      const double added =
          noise_as_in(imported.model) - (entry.role == "activation" ? noise_as_in(model) : 0);
      entry.cost_db = std::min(10 * std::log10(1 + std::max(added, 0.0) / whole), kMaxSqnrDb);
    }
    order.enter(index, SampleOrder::kLastStep);
    host.progress.report("Measuring each change", index + 1, imported.changes.size());
  });
}

bool has_wide_codes(const targets::Target& target) {
  return bits_of(target.activations.grid_for(ElementType::int16).type) == 16;
}

std::vector<Alternative> measure_alternatives(const EncodedModel& model,
                                              const targets::Imported& imported,
                                              const targets::Target& target,
                                              std::vector<std::string> wide_layers,
                                              const Evaluator& evaluator, const Host& host) {
  host.progress.report("Trying alternatives", 0, 0);
  const auto sqnr_of = [&](const EncodedModel& given, const targets::Target& on) {
    return evaluator.on_target(&on).score(given).sqnr_db;
  };
  std::vector<Alternative> alternatives;
  for (const targets::Mode& mode : target.alternatives) {
    alternatives.push_back({mode.summary, mode.options, mode.caveat, sqnr_of(model, *mode.target)});
  }
  if (wide_layers.empty() && !target.wide_option.empty()) wide_layers = costliest_layers(imported);
  if (wide_layers.empty() || !has_wide_codes(target)) return alternatives;
  alternatives.push_back(
      {"With " + counted(wide_layers.size(), "layer") + " in 16 bits",
       (target.wide_option.empty() ? "" : target.wide_option + "=") + join(wide_layers, ","),
       "Those layers take longer.", sqnr_of(with_wide_layers(model, wide_layers), target)});
  return alternatives;
}

}  // namespace quantscope::search
