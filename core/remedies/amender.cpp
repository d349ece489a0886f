#include "core/remedies/amender.h"

#include <cmath>
#include <stdexcept>

#include "core/graph/edit.h"
#include "core/graph/operators.h"
#include "core/quantize/bias_correction.h"
#include "core/quantize/calibrate.h"
#include "core/quantize/encode.h"
#include "core/quantize/equalize.h"
#include "core/quantize/quantizer.h"
#include "core/quantize/range_search.h"
#include "core/quantize/tune_weights.h"
#include "core/run/sample_order.h"
#include "core/targets/scales.h"
#include "core/targets/settle.h"
#include "core/tensor/convert.h"

namespace quantscope {
namespace {

using enum Treatment;

/// Whether the quantizer kept all weights within ±64, against x86's saturation.
bool has_seven_bit_weights(const Specimen& specimen) {
  bool has_any = false;
  for (const Site& site : specimen.sites) {
    if (!site.linear) continue;
    const Graph& graph = specimen.given.model.graph;
    const Encoding& encoding = *specimen.encoding(site.linear->weight_name(graph));
    if (encoding.type != ElementType::int8) return false;
    const double largest =
        magnitude_of(bounds_of(to_code_units(site.linear->weight(graph), encoding)));
    if (largest > 64.5) return false;
    has_any |= largest > 62.5;
  }
  return has_any;
}

std::vector<std::string> tensors_to_observe(const Specimen& specimen) {
  const Graph& graph = specimen.graph();
  const std::vector<std::string> own = tensors_to_calibrate(graph);
  NameSet wanted(own.begin(), own.end());
  for (const Node& node : graph.nodes) {
    const std::string& output = node.outputs[0];
    if (specimen.given.encodings.half.contains(output)) wanted.insert(output);
    if (node.is("Concat") && specimen.encoding(output))
      wanted.insert(node.inputs.begin(), node.inputs.end());
  }
  std::vector<std::string> tensors = tensors_in_order(graph);
  std::erase_if(tensors, [&](const std::string& name) {
    return graph.constant(name) || !(wanted.contains(name) || specimen.encoding(name));
  });
  return tensors;
}

bool treats(const Amendments& amendments, Treatment treatment, const RangeGroup& group,
            const Specimen& specimen) {
  return std::ranges::any_of(group.tensors, [&](const std::string& name) {
    const auto site = specimen.site_of.find(name);
    return site != specimen.site_of.end() && amendments.has(treatment, site->second);
  });
}

bool is_observed(const RangeGroup& group, const Statistics& statistics) {
  return std::ranges::all_of(group.deciders, [&](auto& name) { return statistics.find(name); });
}

bool has_gains(const Gains& gains, const std::string& tensor) { return gains.contains(tensor); }

/// Also the bias that a correction may have given the layer since.
std::vector<std::string> constants_of(const Site& site, const Graph& graph) {
  std::vector<std::string> names = site.constants;
  if (site.linear && !site.linear->bias_name(graph).empty())
    names.push_back(site.linear->bias_name(graph));
  return names;
}

void take_exact_constants(const Site& site, Amender::Draft& draft) {
  Graph& graph = draft.encoded.model.graph;
  for (const std::string& name : constants_of(site, graph)) {
    const Tensor* exact = draft.source.model.graph.constant(name);
    Tensor& present = graph.constants.at(name);
    present = exact ? *exact : Tensor::zeros(ElementType::float32, present.shape());
  }
}

void keep_in_float(const Site& site, Amender::Draft& draft) {
  Encodings& encodings = draft.encoded.encodings;
  take_exact_constants(site, draft);
  for (const std::string& name : constants_of(site, draft.encoded.model.graph))
    encodings.tensors.erase(name);
  for (const std::string& name : site.tensors) {
    encodings.tensors.erase(name);
    encodings.half.erase(name);
    encodings.dynamic.erase(name);
  }
}

/// A constant that is added or multiplied is an operand like an activation. Weights stay as they
/// are.
void widen_operands(const Site& site, Amender::Draft& draft) {
  const auto has_weights = [&](size_t at) {
    const Node& node = draft.source.model.graph.nodes[at];
    return multiplies_matrices(node.op_type) || node.is("Gather");
  };
  if (std::ranges::any_of(site.nodes, has_weights)) return;
  take_exact_constants(site, draft);
  ByName<Encoding>& table = draft.encoded.encodings.tensors;
  for (const std::string& name : site.constants) {
    const auto entry = table.find(name);
    if (entry != table.end() && bits_of(entry->second.type) < 16)
      entry->second = in_16_bits(entry->second);
  }
}

}  // namespace

Amender::Amender(const Specimen& specimen, const CalibrationSet* samples, const Target* target,
                 const Host& host)
    : specimen_(specimen),
      samples_(samples),
      target_(target),
      host_(host),
      has_seven_bits_(has_seven_bit_weights(specimen)) {}

const Statistics& Amender::statistics() {
  if (statistics_) return *statistics_;
  if (!samples_) throw std::logic_error("statistics were asked for without samples");
  Remarks unheard;
  Statistics seen = calibrate(specimen_.exact, tensors_to_observe(specimen_),
                              channel_axes(specimen_.graph()), *samples_, host_, unheard)
                        .all;
  importance_.emplace(specimen_.graph(), seen);
  return statistics_.emplace(std::move(seen));
}

void Amender::equalize_channels(const Amendments& amendments, Draft& draft) {
  const Graph& graph = specimen_.graph();
  const Statistics& seen = statistics();
  QuantizedLayers layers = place_quantizers(graph);
  QuantizeSettings settings{
      .scheme = {.activations = activation_grid(specimen_.given, ElementType::int8)}};
  std::erase_if(layers, [&](const QuantizedLayer& layer) {
    if (!std::ranges::all_of(activations_of({layer}, graph),
                             [&](auto& name) { return seen.find(name); }))
      return true;
    if (!layer.linear) return false;
    const auto site = specimen_.site_of.find(layer.head(graph).outputs[0]);
    const Encoding* weight = specimen_.encoding(layer.linear->weight_name(graph));
    // Its weights, or a bias that is an operand of its own, could not be encoded anew.
    if (site == specimen_.site_of.end() || !weight || weight->block_size > 0) return true;
    const std::optional<LinearLayer>& own = specimen_.sites[site->second].linear;
    if (!own || own->bias_add() != layer.linear->bias_add()) return true;
    settings.scheme.weights = weight_grid(specimen_, *weight);
    settings.scheme.per_tensor |= weight->per_tensor() && layer.linear->matrix().outputs() > 1 &&
                                  !amendments.has(per_channel, site->second);
    return false;
  });

  NameSet only;
  for (const auto& [name, site] : specimen_.site_of) {
    if (amendments.has(equalization, site)) only.insert(name);
  }
  draft.source =
      equalize(specimen_.exact, Blueprint(graph, std::move(layers), seen, settings), seen, &only);
}

Encoding Amender::range_for(const RangeGroup& group, Method method, ElementType codes,
                            const Gains& gains) {
  const Grid grid = target_ && !target_->activations.types.empty()
                        ? scheme_for(*target_, codes, ElementType::int8).activations
                        : activation_grid(specimen_.given, codes);
  if (group.is_at_an_end) method = Method::minmax;
  const Importance* weights = method == Method::automatic ? &importance_.value() : nullptr;
  return encoding_for(choose_range(density_of(group, gains, statistics_.value(), weights), {method},
                                   grid, group.relevant),
                      grid);
}

void Amender::choose_ranges(const Amendments& amendments, Draft& draft) {
  const Gains& gains = draft.source.gains;
  if (!amendments.has_any(ranges) && !amendments.has_any(min_max) && gains.empty()) return;
  const Statistics& seen = statistics();
  SampleOrder order;
  order.run(host_.workers, host_.workers.count(), specimen_.groups.size(), [&](size_t index) {
    const RangeGroup& group = specimen_.groups[index];
    const bool is_whole = treats(amendments, min_max, group, specimen_);
    const bool is_rescaled =
        std::ranges::any_of(group.tensors, std::bind_front(has_gains, std::cref(gains)));
    if (!is_observed(group, seen) ||
        !(is_whole || is_rescaled || treats(amendments, ranges, group, specimen_)))
      return;
    const Encoding encoding = range_for(group, is_whole ? Method::minmax : Method::automatic,
                                        specimen_.encoding(group.tensors[0])->type, gains);
    order.enter(index, SampleOrder::kLastStep);
    for (const std::string& name : group.tensors) draft.encoded.encodings.tensors[name] = encoding;
  });
}

void Amender::encode_weights(const Amendments& amendments, Draft& draft) const {
  const Graph& graph = draft.encoded.model.graph;
  ByName<Encoding>& table = draft.encoded.encodings.tensors;
  for (size_t at = 0; at < specimen_.sites.size(); ++at) {
    const Site& site = specimen_.sites[at];
    const auto has = [&](Treatment treatment) { return amendments.has(treatment, at); };
    if (!site.linear) {
      if (!has(weights)) continue;
      take_exact_constants(site, draft);
      for (const std::string& name : site.constants) {
        const Encoding* given = specimen_.encoding(name);
        if (!given || !given->per_tensor() || given->type == ElementType::int32) continue;
        table[name] = encoding_for(*graph.constant(name), std::nullopt,
                                   activation_grid(specimen_.given, given->type), false);
      }
      continue;
    }
    const LinearLayer& layer = *site.linear;
    const bool is_rescaled = has_gains(draft.source.gains, layer.input(graph)) ||
                             has_gains(draft.source.gains, layer.output(graph));
    if (!is_rescaled &&
        std::ranges::none_of(
            std::array{weights, per_channel, eight_bits, seven_bits, biases, rounding}, has))
      continue;
    take_exact_constants(site, draft);
    Encoding& encoding = table.at(layer.weight_name(graph));
    if (encoding.block_size > 0 && !has(per_channel) && !has(eight_bits)) continue;
    Grid grid = weight_grid(specimen_, encoding);
    if (has(eight_bits) || has(seven_bits)) grid = {ElementType::int8, true, grid.power_of_two};
    grid.half_range = has(seven_bits) || has_seven_bits_;
    encoding = encode_weight(
        layer.weight(graph), layer.matrix().output_axis(),
        {.scheme = {.weights = grid, .per_tensor = encoding.per_tensor() && !has(per_channel)}});
    if (const auto input = table.find(layer.input(graph));
        input != table.end() && std::isnormal(input->second.scales[0])) {
      make_room_for_bias(layer.bias(graph), input->second.scales[0], grid, encoding);
    }
  }
}

void Amender::fit_weights(const Amendments& amendments, Draft& draft) {
  Graph& graph = draft.encoded.model.graph;
  QuantizedLayers to_correct;
  std::vector<const LinearLayer*> to_round;
  Scheme scheme{.target = amendments.has_any(settling) ? target_ : nullptr};
  for (size_t at = 0; at < specimen_.sites.size(); ++at) {
    const std::optional<LinearLayer>& layer = specimen_.sites[at].linear;
    if (!layer) continue;
    const Encoding& encoding = draft.encoded.encodings.tensors.at(layer->weight_name(graph));
    if (amendments.has(rounding, at) && is_tunable(*layer, graph) && encoding.block_size == 0 &&
        (to_round.empty() || encoding.type == scheme.weights.type)) {
      to_round.push_back(&*layer);
      scheme.weights = weight_grid(specimen_, encoding);
      scheme.weights.power_of_two |= scheme.target && target_->weights.power_of_two;
    } else if (amendments.has(biases, at)) {
      to_correct.push_back({.linear = layer});
    }
  }
  if (!to_correct.empty()) correct_biases(to_correct, draft.source, statistics(), draft.encoded);
  if (to_round.empty()) return;

  // Against the other weights' errors alone, so that the result holds for activations of any width.
  scheme.weights.half_range = has_seven_bits_ || amendments.has_any(seven_bits);
  EncodedModel rounded{draft.encoded.model, {draft.encoded.encodings.tensors}};
  std::erase_if(rounded.encodings.tensors,
                [&](const auto& entry) { return !graph.constant(entry.first); });
  tune_weights(to_round, draft.source.model,
               tuning_samples(*samples_, statistics(), host_.tensor_memory), scheme, host_,
               rounded);
  graph = std::move(rounded.model.graph);
  for (const LinearLayer* layer : to_round) {
    const std::string& name = layer->weight_name(graph);
    draft.encoded.encodings.tensors[name] = rounded.encodings.tensors.at(name);
  }
}

const Amender::Draft& Amender::fitted(Amendments amendments) {
  std::erase_if(amendments, [](Amendment each) {
    return each.treatment == wide || each.treatment == to_float;
  });
  auto& last = amendments.has_any(rounding) ? last_rounded_ : last_fitted_;
  if (last && last->first == amendments) return last->second;

  Draft draft{specimen_.given, {specimen_.exact}};
  for (size_t at = 0; at < specimen_.sites.size(); ++at) {
    const std::optional<size_t> node = specimen_.sites[at].dropped_activation;
    if (node && amendments.has(activation, at))
      draft.encoded.model.graph.nodes[*node] = specimen_.graph().nodes[*node];
  }
  if (amendments.has_any(equalization)) equalize_channels(amendments, draft);
  choose_ranges(amendments, draft);
  encode_weights(amendments, draft);
  if (amendments.has_any(settling)) {
    encode_biases(draft);
    choose_with_room_for_biases(draft.encoded, *target_);
  }
  fit_weights(amendments, draft);
  return last.emplace(std::move(amendments), std::move(draft)).second;
}

void Amender::raise_precision(const Amendments& amendments, Draft& draft) {
  Encodings& encodings = draft.encoded.encodings;
  for (const RangeGroup& group : specimen_.groups) {
    const auto entry = encodings.tensors.find(group.tensors[0]);
    if (entry == encodings.tensors.end()) continue;
    if (treats(amendments, to_float, group, specimen_)) {
      for (const std::string& name : group.tensors) encodings.tensors.erase(name);
    } else if (treats(amendments, wide, group, specimen_)) {
      Encoding encoding = in_16_bits(entry->second);
      // What was clipped to make 8 bits go further need not be any more.
      const bool is_chosen_here = treats(amendments, ranges, group, specimen_) ||
                                  has_gains(draft.source.gains, group.tensors[0]);
      if (is_chosen_here && is_observed(group, statistics())) {
        encoding = range_for(group, Method::automatic, encoding.type, draft.source.gains);
      }
      for (const std::string& name : group.tensors) encodings.tensors[name] = encoding;
    }
  }
  for (size_t at = 0; at < specimen_.sites.size(); ++at) {
    if (amendments.has(to_float, at)) {
      keep_in_float(specimen_.sites[at], draft);
    } else if (amendments.has(wide, at)) {
      widen_operands(specimen_.sites[at], draft);
    }
  }
}

void Amender::encode_biases(Draft& draft) const {
  Graph& graph = draft.encoded.model.graph;
  Encodings& encodings = draft.encoded.encodings;
  const Graph& given = specimen_.given.model.graph;
  const auto is_as_given = [&](const std::string& name) {
    const auto entry = encodings.tensors.find(name);
    const Encoding* before = specimen_.encoding(name);
    return entry == encodings.tensors.end() ? !before : before && *before == entry->second;
  };
  for (const Site& site : specimen_.sites) {
    if (!site.linear || site.linear->bias_name(graph).empty()) continue;
    const LinearLayer& layer = *site.linear;
    const std::string& name = layer.bias_name(graph);
    const Encoding* before = specimen_.encoding(name);
    const bool is_untouched =
        given.constant(name) && *given.constant(name) == *graph.constant(name);
    if (is_untouched && is_as_given(layer.input(graph)) && is_as_given(layer.weight_name(graph)))
      continue;
    // One that was in float, or has a scale of its own, keeps that.
    if (given.constant(name) && (!before || before->type != ElementType::int32)) continue;
    // At a finer scale, it need not keep the error of the old one.
    if (const Tensor* exact = draft.source.model.graph.constant(name);
        is_untouched && quantize(*exact, *before) == quantize(*graph.constant(name), *before) &&
        magnitude_of(bounds_of(to_code_units(*exact, *before))) < 0x1p31) {
      graph.constants[name] = *exact;
    }
    encode_bias(layer, graph, encodings);
  }
}

Amender::Draft Amender::draft(const Amendments& amendments) {
  Draft draft = fitted(amendments);
  raise_precision(amendments, draft);
  encode_biases(draft);
  return draft;
}

EncodedModel Amender::amended(const Amendments& amendments) {
  EncodedModel model = draft(amendments).encoded;
  std::ranges::copy_if(
      specimen_.coded_ends,
      std::inserter(model.encodings.coded_ends, model.encodings.coded_ends.end()),
      [&](const std::string& end) { return model.encodings.tensors.contains(end); });
  drop_unused(model.model.graph);
  return amendments.has_any(settling) ? settle(std::move(model), *target_).model : model;
}

}  // namespace quantscope
