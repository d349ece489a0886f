#include "core/quantize/plan_builder.h"

#include <cmath>
#include <stdexcept>

#include "core/calibrate/calibrate.h"
#include "core/calibrate/range_search.h"
#include "core/graph/edit.h"
#include "core/graph/operators.h"
#include "core/quantize/algorithms/bias_correction.h"
#include "core/quantize/algorithms/equalize.h"
#include "core/quantize/algorithms/tune_weights.h"
#include "core/quantize/encode.h"
#include "core/quantize/quantizer.h"
#include "core/samples/sample_order.h"
#include "core/targets/scales.h"
#include "core/targets/settle.h"
#include "core/tensor/convert.h"

namespace quantscope::quantize {
namespace {

using enum EditKind;

/// Whether the quantizer kept all weights within ±64, against x86's saturation.
bool has_seven_bit_weights(const ModelPair& models) {
  bool has_any = false;
  for (const PairedLayer& layer : models.layers) {
    if (!layer.linear) continue;
    const Graph& graph = models.given.model.graph;
    const Encoding& encoding = *models.encoding(layer.linear->weight_name(graph));
    if (encoding.type != ElementType::int8) return false;
    const double largest = targets::magnitude_of(
        targets::bounds_of(to_code_units(layer.linear->weight(graph), encoding)));
    if (largest > 64.5) return false;
    has_any |= largest > 62.5;
  }
  return has_any;
}

std::vector<std::string> tensors_to_observe(const ModelPair& models) {
  const Graph& graph = models.graph();
  const std::vector<std::string> own = tensors_to_calibrate(graph);
  NameSet wanted(own.begin(), own.end());
  for (const Node& node : graph.nodes) {
    const std::string& output = node.outputs[0];
    if (models.given.encodings.half.contains(output)) wanted.insert(output);
    if (node.is("Concat") && models.encoding(output))
      wanted.insert(node.inputs.begin(), node.inputs.end());
  }
  std::vector<std::string> tensors = tensors_in_order(graph);
  std::erase_if(tensors, [&](const std::string& name) {
    return graph.constant(name) || !(wanted.contains(name) || models.encoding(name));
  });
  return tensors;
}

bool treats(const QuantPlan& plan, EditKind kind, const RangeGroup& group,
            const ModelPair& models) {
  return std::ranges::any_of(group.tensors, [&](const std::string& name) {
    const auto layer = models.layer_of.find(name);
    return layer != models.layer_of.end() && plan.has(kind, layer->second);
  });
}

bool is_observed(const RangeGroup& group, const calibrate::Statistics& statistics) {
  return std::ranges::all_of(group.deciders, [&](auto& name) { return statistics.find(name); });
}

bool has_gains(const align::Gains& gains, const std::string& tensor) {
  return gains.contains(tensor);
}

/// Also the bias that a correction may have given the layer since.
std::vector<std::string> constants_of(const PairedLayer& layer, const Graph& graph) {
  std::vector<std::string> names = layer.constants;
  if (layer.linear && !layer.linear->bias_name(graph).empty())
    names.push_back(layer.linear->bias_name(graph));
  return names;
}

void take_exact_constants(const PairedLayer& layer, PlanBuilder::Draft& draft) {
  Graph& graph = draft.encoded.model.graph;
  for (const std::string& name : constants_of(layer, graph)) {
    const Tensor* exact = draft.source.model.graph.constant(name);
    Tensor& present = graph.constants.at(name);
    present = exact ? *exact : Tensor::zeros(ElementType::float32, present.shape());
  }
}

void keep_in_float(const PairedLayer& layer, PlanBuilder::Draft& draft) {
  Encodings& encodings = draft.encoded.encodings;
  take_exact_constants(layer, draft);
  for (const std::string& name : constants_of(layer, draft.encoded.model.graph))
    encodings.tensors.erase(name);
  for (const std::string& name : layer.tensors) {
    encodings.tensors.erase(name);
    encodings.half.erase(name);
    encodings.dynamic.erase(name);
  }
}

/// A constant that is added or multiplied is an operand like an activation. Weights stay as they
/// are.
void widen_operands(const PairedLayer& layer, PlanBuilder::Draft& draft) {
  const auto has_weights = [&](size_t at) {
    const Node& node = draft.source.model.graph.nodes[at];
    return multiplies_matrices(node.op_type) || node.is("Gather");
  };
  if (std::ranges::any_of(layer.nodes, has_weights)) return;
  take_exact_constants(layer, draft);
  ByName<Encoding>& table = draft.encoded.encodings.tensors;
  for (const std::string& name : layer.constants) {
    const auto entry = table.find(name);
    if (entry != table.end() && bits_of(entry->second.type) < 16)
      entry->second = targets::in_16_bits(entry->second);
  }
}

}  // namespace

PlanBuilder::PlanBuilder(const ModelPair& models, const SampleSet* samples,
                         const targets::Target* target, const Host& host)
    : models_(models),
      samples_(samples),
      target_(target),
      host_(host),
      has_seven_bits_(has_seven_bit_weights(models)) {}

const calibrate::Statistics& PlanBuilder::statistics() {
  if (statistics_) return *statistics_;
  if (!samples_) throw std::logic_error("statistics were asked for without samples");
  Remarks unheard;
  calibrate::Statistics seen =
      calibrate::calibrate(models_.exact, tensors_to_observe(models_),
                           calibrate::channel_axes(models_.graph()), *samples_, host_, unheard)
          .all;
  importance_.emplace(models_.graph(), seen);
  return statistics_.emplace(std::move(seen));
}

void PlanBuilder::equalize_channels(const QuantPlan& plan, Draft& draft) {
  const Graph& graph = models_.graph();
  const calibrate::Statistics& seen = statistics();
  QuantizedLayers layers = place_quantizers(graph);
  QuantizeSettings settings{
      .scheme = {.activations = activation_grid(models_.given, ElementType::int8)}};
  std::erase_if(layers, [&](const QuantizedLayer& linear) {
    if (!std::ranges::all_of(activations_of({linear}, graph),
                             [&](auto& name) { return seen.find(name); }))
      return true;
    if (!linear.linear) return false;
    const auto layer = models_.layer_of.find(linear.head(graph).outputs[0]);
    const Encoding* weight = models_.encoding(linear.linear->weight_name(graph));
    // Its weights, or a bias that is an operand of its own, could not be encoded anew.
    if (layer == models_.layer_of.end() || !weight || weight->block_size > 0) return true;
    const std::optional<LinearLayer>& own = models_.layers[layer->second].linear;
    if (!own || own->bias_add() != linear.linear->bias_add()) return true;
    settings.scheme.weights = weight_grid(models_, *weight);
    settings.scheme.per_tensor |= weight->per_tensor() && linear.linear->matrix().outputs() > 1 &&
                                  !plan.has(per_channel, layer->second);
    return false;
  });

  NameSet only;
  for (const auto& [name, layer] : models_.layer_of) {
    if (plan.has(equalization, layer)) only.insert(name);
  }
  draft.source =
      equalize(models_.exact, QuantLayout(graph, std::move(layers), seen, settings), seen, &only);
}

Encoding PlanBuilder::range_for(const RangeGroup& group, calibrate::Method method,
                                ElementType codes, const align::Gains& gains) {
  const Grid grid = target_ && !target_->activations.types.empty()
                        ? scheme_for(*target_, codes, ElementType::int8).activations
                        : activation_grid(models_.given, codes);
  if (group.is_at_an_end) method = calibrate::Method::minmax;
  const calibrate::Importance* weights =
      method == calibrate::Method::automatic ? &importance_.value() : nullptr;
  return encoding_for(
      calibrate::choose_range(density_of(group, gains, statistics_.value(), weights), {method},
                              grid, group.relevant),
      grid);
}

void PlanBuilder::choose_ranges(const QuantPlan& plan, Draft& draft) {
  const align::Gains& gains = draft.source.gains;
  if (!plan.has_any(ranges) && !plan.has_any(min_max) && gains.empty()) return;
  const calibrate::Statistics& seen = statistics();
  SampleOrder order;
  order.run(host_.workers, host_.workers.count(), models_.groups.size(), [&](size_t index) {
    const RangeGroup& group = models_.groups[index];
    const bool is_whole = treats(plan, min_max, group, models_);
    const bool is_rescaled =
        std::ranges::any_of(group.tensors, std::bind_front(has_gains, std::cref(gains)));
    if (!is_observed(group, seen) ||
        !(is_whole || is_rescaled || treats(plan, ranges, group, models_)))
      return;
    const Encoding encoding =
        range_for(group, is_whole ? calibrate::Method::minmax : calibrate::Method::automatic,
                  models_.encoding(group.tensors[0])->type, gains);
    order.enter(index, SampleOrder::kLastStep);
    for (const std::string& name : group.tensors) draft.encoded.encodings.tensors[name] = encoding;
  });
}

void PlanBuilder::encode_weights(const QuantPlan& plan, Draft& draft) const {
  const Graph& graph = draft.encoded.model.graph;
  ByName<Encoding>& table = draft.encoded.encodings.tensors;
  for (size_t at = 0; at < models_.layers.size(); ++at) {
    const PairedLayer& layer = models_.layers[at];
    const auto has = [&](EditKind kind) { return plan.has(kind, at); };
    if (!layer.linear) {
      if (!has(weights)) continue;
      take_exact_constants(layer, draft);
      for (const std::string& name : layer.constants) {
        const Encoding* given = models_.encoding(name);
        if (!given || !given->per_tensor() || given->type == ElementType::int32) continue;
        table[name] = encoding_for(*graph.constant(name), std::nullopt,
                                   activation_grid(models_.given, given->type), false);
      }
      continue;
    }
    const LinearLayer& linear = *layer.linear;
    const bool is_rescaled = has_gains(draft.source.gains, linear.input(graph)) ||
                             has_gains(draft.source.gains, linear.output(graph));
    if (!is_rescaled &&
        std::ranges::none_of(
            std::array{weights, per_channel, eight_bits, seven_bits, biases, rounding}, has))
      continue;
    take_exact_constants(layer, draft);
    Encoding& encoding = table.at(linear.weight_name(graph));
    if (encoding.block_size > 0 && !has(per_channel) && !has(eight_bits)) continue;
    Grid grid = weight_grid(models_, encoding);
    if (has(eight_bits) || has(seven_bits)) grid = {ElementType::int8, true, grid.power_of_two};
    grid.half_range = has(seven_bits) || has_seven_bits_;
    encoding = encode_weight(
        linear.weight(graph), linear.matrix().output_axis(),
        {.scheme = {.weights = grid, .per_tensor = encoding.per_tensor() && !has(per_channel)}});
    if (const auto input = table.find(linear.input(graph));
        input != table.end() && std::isnormal(input->second.scales[0])) {
      make_room_for_bias(linear.bias(graph), input->second.scales[0], grid, encoding);
    }
  }
}

void PlanBuilder::fit_weights(const QuantPlan& plan, Draft& draft) {
  Graph& graph = draft.encoded.model.graph;
  QuantizedLayers to_correct;
  std::vector<const LinearLayer*> to_round;
  Scheme scheme{.target = plan.has_any(settling) ? target_ : nullptr};
  for (size_t at = 0; at < models_.layers.size(); ++at) {
    const std::optional<LinearLayer>& linear = models_.layers[at].linear;
    if (!linear) continue;
    const Encoding& encoding = draft.encoded.encodings.tensors.at(linear->weight_name(graph));
    if (plan.has(rounding, at) && is_tunable(*linear, graph) && encoding.block_size == 0 &&
        (to_round.empty() || encoding.type == scheme.weights.type)) {
      to_round.push_back(&*linear);
      scheme.weights = weight_grid(models_, encoding);
      scheme.weights.power_of_two |= scheme.target && target_->weights.power_of_two;
    } else if (plan.has(biases, at)) {
      to_correct.push_back({.linear = linear});
    }
  }
  if (!to_correct.empty()) correct_biases(to_correct, draft.source, statistics(), draft.encoded);
  if (to_round.empty()) return;

  // Against the other weights' errors alone, so that the result holds for activations of any width.
  scheme.weights.half_range = has_seven_bits_ || plan.has_any(seven_bits);
  EncodedModel rounded{draft.encoded.model, {draft.encoded.encodings.tensors}};
  std::erase_if(rounded.encodings.tensors,
                [&](const auto& entry) { return !graph.constant(entry.first); });
  tune_weights(to_round, draft.source.model,
               tuning_samples(*samples_, statistics(), host_.tensor_memory), scheme, host_,
               rounded);
  graph = std::move(rounded.model.graph);
  for (const LinearLayer* linear : to_round) {
    const std::string& name = linear->weight_name(graph);
    draft.encoded.encodings.tensors[name] = rounded.encodings.tensors.at(name);
  }
}

const PlanBuilder::Draft& PlanBuilder::fitted(QuantPlan plan) {
  std::erase_if(plan, [](PlanEdit each) { return each.kind == wide || each.kind == to_float; });
  auto& last = plan.has_any(rounding) ? last_rounded_ : last_fitted_;
  if (last && last->first == plan) return last->second;

  Draft draft{models_.given, {models_.exact}};
  for (size_t at = 0; at < models_.layers.size(); ++at) {
    const std::optional<size_t> node = models_.layers[at].dropped_activation;
    if (node && plan.has(activation, at))
      draft.encoded.model.graph.nodes[*node] = models_.graph().nodes[*node];
  }
  if (plan.has_any(equalization)) equalize_channels(plan, draft);
  choose_ranges(plan, draft);
  encode_weights(plan, draft);
  if (plan.has_any(settling)) {
    encode_biases(draft);
    targets::choose_with_room_for_biases(draft.encoded, *target_);
  }
  fit_weights(plan, draft);
  return last.emplace(std::move(plan), std::move(draft)).second;
}

void PlanBuilder::raise_precision(const QuantPlan& plan, Draft& draft) {
  Encodings& encodings = draft.encoded.encodings;
  for (const RangeGroup& group : models_.groups) {
    const auto entry = encodings.tensors.find(group.tensors[0]);
    if (entry == encodings.tensors.end()) continue;
    if (treats(plan, to_float, group, models_)) {
      for (const std::string& name : group.tensors) encodings.tensors.erase(name);
    } else if (treats(plan, wide, group, models_)) {
      Encoding encoding = targets::in_16_bits(entry->second);
      // What was clipped to make 8 bits go further need not be any more.
      const bool is_chosen_here =
          treats(plan, ranges, group, models_) || has_gains(draft.source.gains, group.tensors[0]);
      if (is_chosen_here && is_observed(group, statistics())) {
        encoding =
            range_for(group, calibrate::Method::automatic, encoding.type, draft.source.gains);
      }
      for (const std::string& name : group.tensors) encodings.tensors[name] = encoding;
    }
  }
  for (size_t at = 0; at < models_.layers.size(); ++at) {
    if (plan.has(to_float, at)) {
      keep_in_float(models_.layers[at], draft);
    } else if (plan.has(wide, at)) {
      widen_operands(models_.layers[at], draft);
    }
  }
}

void PlanBuilder::encode_biases(Draft& draft) const {
  Graph& graph = draft.encoded.model.graph;
  Encodings& encodings = draft.encoded.encodings;
  const Graph& given = models_.given.model.graph;
  const auto is_as_given = [&](const std::string& name) {
    const auto entry = encodings.tensors.find(name);
    const Encoding* before = models_.encoding(name);
    return entry == encodings.tensors.end() ? !before : before && *before == entry->second;
  };
  for (const PairedLayer& layer : models_.layers) {
    if (!layer.linear || layer.linear->bias_name(graph).empty()) continue;
    const LinearLayer& linear = *layer.linear;
    const std::string& name = linear.bias_name(graph);
    const Encoding* before = models_.encoding(name);
    const bool is_untouched =
        given.constant(name) && *given.constant(name) == *graph.constant(name);
    if (is_untouched && is_as_given(linear.input(graph)) && is_as_given(linear.weight_name(graph)))
      continue;
    // One that was in float, or has a scale of its own, keeps that.
    if (given.constant(name) && (!before || before->type != ElementType::int32)) continue;
    // At a finer scale, it need not keep the error of the old one.
    if (const Tensor* exact = draft.source.model.graph.constant(name);
        is_untouched &&
        nearest_codes(*exact, *before) == nearest_codes(*graph.constant(name), *before) &&
        targets::magnitude_of(targets::bounds_of(to_code_units(*exact, *before))) < 0x1p31) {
      graph.constants[name] = *exact;
    }
    encode_bias(linear, graph, encodings);
  }
}

PlanBuilder::Draft PlanBuilder::draft(const QuantPlan& plan) {
  Draft draft = fitted(plan);
  raise_precision(plan, draft);
  encode_biases(draft);
  return draft;
}

EncodedModel PlanBuilder::amended(const QuantPlan& plan) {
  EncodedModel model = draft(plan).encoded;
  std::ranges::copy_if(
      models_.coded_ends,
      std::inserter(model.encodings.coded_ends, model.encodings.coded_ends.end()),
      [&](const std::string& end) { return model.encodings.tensors.contains(end); });
  drop_unused(model.model.graph);
  return plan.has_any(settling) ? targets::settle(std::move(model), *target_).model : model;
}

}  // namespace quantscope::quantize
