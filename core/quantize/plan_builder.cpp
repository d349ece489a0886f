#include "core/quantize/plan_builder.h"

#include <cmath>
#include <stdexcept>

#include "core/calibrate/calibrate.h"
#include "core/graph/edit.h"
#include "core/graph/operators.h"
#include "core/quantize/algorithms/balance_kernels.h"
#include "core/quantize/algorithms/bias_correction.h"
#include "core/quantize/algorithms/equalize.h"
#include "core/quantize/algorithms/gate_factors.h"
#include "core/quantize/algorithms/tune_weights.h"
#include "core/quantize/block_edits.h"
#include "core/quantize/encode.h"
#include "core/quantize/gates.h"
#include "core/samples/sample_order.h"
#include "core/targets/scales.h"
#include "core/targets/settle.h"

namespace quantscope::quantize {
namespace {

using enum EditKind;

std::vector<std::string> tensors_to_observe(const EditablePair& models) {
  const Graph& graph = models.graph();
  const std::vector<std::string> own = tensors_to_calibrate(graph);
  NameSet wanted(own.begin(), own.end());
  for (const Node& node : graph.nodes) {
    const std::string& output = node.outputs[0];
    if (models.given.encodings.is_float16(output)) wanted.insert(output);
    if (node.is("Concat") && models.encoding(output))
      wanted.insert(node.inputs.begin(), node.inputs.end());
  }
  std::vector<std::string> tensors = tensors_in_order(graph);
  std::erase_if(tensors, [&](const std::string& name) {
    return graph.constant(name) || !(wanted.contains(name) || models.encoding(name));
  });
  return tensors;
}

bool edits_group(const QuantPlan& plan, EditKind kind, const RangeGroup& group,
                 const EditablePair& models) {
  return plan.contains({kind}) || std::ranges::any_of(group.tensors, [&](const std::string& name) {
           const auto layer = models.layer_of.find(name);
           return layer != models.layer_of.end() && plan.has(kind, layer->second);
         });
}

bool is_a_power_of_two(float value) {
  int exponent = 0;
  return std::frexp(value, &exponent) == 0.5F;
}

bool has_safe_pairs(const QuantPlan& plan, size_t at, const EditablePair& models) {
  return plan.has(safe_pairs, at) || models.layers[at].has_safe_pairs;
}

bool is_observed(const RangeGroup& group, const calibrate::Statistics& statistics) {
  return std::ranges::all_of(group.deciders, [&](auto& name) { return statistics.find(name); });
}

/// Also the bias that a correction may have given the layer since.
std::vector<std::string> constants_of(const PairedLayer& layer, const Graph& graph) {
  std::vector<std::string> names = layer.constants;
  if (layer.linear && !layer.linear->bias_name(graph).empty())
    names.push_back(layer.linear->bias_name(graph));
  return names;
}

void take_exact_constants(const PairedLayer& layer, Draft& draft) {
  Graph& graph = draft.encoded.model.graph;
  for (const std::string& name : constants_of(layer, graph)) {
    const Tensor* exact = draft.source.model.graph.constant(name);
    Tensor& present = graph.constants.at(name);
    present = exact ? *exact : Tensor::zeros(ElementType::float32, present.shape());
  }
}

/// Those in float are part of no layer that is encoded anew.
void take_gate_factors(const Graph& before, Draft& draft) {
  const GraphIndex index(before);
  for (const Node& node : before.nodes) {
    if (!is_gate_factor(node, index)) continue;
    const std::string& name = node.input(1);
    draft.encoded.model.graph.constants[name] = draft.source.model.graph.constants.at(name);
  }
}

void keep_in_float(const PairedLayer& layer, Draft& draft) {
  Encodings& encodings = draft.encoded.encodings;
  take_exact_constants(layer, draft);
  for (const std::string& name : constants_of(layer, draft.encoded.model.graph))
    encodings.tensors.erase(name);
  for (const std::string& name : layer.tensors) {
    encodings.tensors.erase(name);
    encodings.nodes.erase(name);
  }
}

/// A constant that is added or multiplied is an operand like an activation. Weights stay as they
/// are.
void widen_operands(const PairedLayer& layer, Draft& draft) {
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

const Encoding* encoding_in(const EncodedModel& model, const std::string& tensor) {
  const auto entry = model.encodings.tensors.find(tensor);
  return entry == model.encodings.tensors.end() ? nullptr : &entry->second;
}

bool is_encoded_alike(const EncodedModel& a, const EncodedModel& b, const std::string& tensor) {
  const Encoding* first = encoding_in(a, tensor);
  const Encoding* second = encoding_in(b, tensor);
  // The axis of a single scale means nothing.
  if (first && second && first->per_tensor()) {
    return first->type == second->type && first->scales == second->scales &&
           first->zero_points == second->zero_points;
  }
  return first && second ? *first == *second : first == second;
}

bool has_same_codes(const EncodedModel& a, const EncodedModel& b, const std::string& constant) {
  const Tensor* first = a.model.graph.constant(constant);
  const Tensor* second = b.model.graph.constant(constant);
  if (!first || !second || !is_encoded_alike(a, b, constant)) return false;
  const Encoding* encoding = encoding_in(a, constant);
  return *first == *second ||
         (encoding && nearest_codes(*first, *encoding) == nearest_codes(*second, *encoding));
}

}  // namespace

struct PlanBuilder::WithFactors {
  WithFactors(EditKind made_for, PairWithFactors made, const PlanBuilder& outer)
      : kind(made_for),
        pair(std::move(made)),
        builder(pair.models, outer.samples_, outer.target_, outer.host_) {}

  QuantPlan rest_of(const QuantPlan& plan) const {
    return plan.part(kind == smoothing ? gate_factors : activation, settling) + pair.edits;
  }

  EditKind kind;
  PairWithFactors pair;
  PlanBuilder builder;
};

PlanBuilder::PlanBuilder(const EditablePair& models, std::optional<SampleSet> samples,
                         const targets::Target* target, const Host& host)
    : models_(models), samples_(std::move(samples)), target_(target), host_(host) {}

const calibrate::Statistics& PlanBuilder::statistics() {
  if (fitted_) return *fitted_;
  if (!samples_) throw std::logic_error("statistics were asked for without samples");
  Remarks ignored;
  const calibrate::Statistics& seen = gathered_.emplace(calibrate::gather_statistics(
      models_.exact, tensors_to_observe(models_), calibrate::channel_axes(models_.graph()),
      *samples_, host_, ignored));
  set_statistics(seen, seen);
  return seen;
}

void PlanBuilder::set_statistics(const calibrate::Statistics& fitted,
                                 const calibrate::Statistics& for_ranges) {
  if (fitted_ != &fitted) {
    last_equalized_.reset();
    if (!models_.layout) importance_.emplace(models_.graph(), fitted);
  }
  if (fitted_) {
    last_fitted_.reset();
    last_rounded_.reset();
  }
  fitted_ = &fitted;
  for_ranges_ = &for_ranges;
}

Grid PlanBuilder::activation_grid(const Encoding& like) const {
  const Scheme& scheme = models_.settings.scheme;
  if (target_ && !scheme.target && !target_->is_processor())
    return target_->activations.grid_for(like.type);
  if (!like.is_uniform() || like.spare != SpareCodes()) return weight_grid(models_, like);
  Grid grid = scheme.activations;
  grid.type = like.type;
  return grid;
}

Grid PlanBuilder::grid_of_weights(const QuantPlan& plan, size_t at,
                                  const Encoding& encoding) const {
  Grid grid = weight_grid(models_, encoding);
  grid.half_range = plan.has(seven_bits, at) || models_.layers[at].has_seven_bits;
  return grid;
}

/// As Quantscope would have placed the quantizers, less the layers that it could not encode anew.
QuantLayout PlanBuilder::inferred_layout(const QuantPlan& plan, QuantizeSettings& settings) {
  const Graph& graph = models_.graph();
  const calibrate::Statistics& seen = statistics();
  std::vector<Layer> layers = place_quantizers(graph);
  std::erase_if(layers, [&](const Layer& placed) {
    if (!std::ranges::all_of(activations_of({placed}, graph),
                             [&](auto& name) { return seen.find(name); }))
      return true;
    if (!placed.linear) return false;
    const auto layer = models_.layer_of.find(placed.head().outputs[0]);
    const Encoding* weight = models_.encoding(placed.linear->weight_name(graph));
    if (layer == models_.layer_of.end() || !weight || weight->block_size > 0) return true;
    const std::optional<LinearLayer>& own = models_.layers[layer->second].linear;
    if (!own || own->bias_add() != placed.linear->bias_add()) return true;
    settings.scheme.weights = weight_grid(models_, *weight);
    settings.scheme.per_tensor |= weight->per_tensor() && own->matrix().outputs() > 1 &&
                                  !plan.has(per_channel, layer->second);
    return false;
  });
  return {graph, std::move(layers), seen, settings};
}

PlanBuilder::WithFactors* PlanBuilder::with_factors(const QuantPlan& whole) {
  const EditKind kind = whole.has_any(smoothing) ? smoothing : gate_factors;
  if (!whole.has_any(kind)) return nullptr;
  QuantPlan plan = whole.part(kind, kind) + whole.part(per_channel, per_channel);
  if (!last_with_factors_ || last_with_factors_->first != plan) {
    last_with_factors_.reset();
    auto made = std::make_shared<WithFactors>(
        kind,
        kind == smoothing ? smooth_pair(models_, plan, samples_.value(), host_)
                          : with_gate_factors(plan),
        *this);
    last_with_factors_.emplace(std::move(plan), std::move(made));
  }
  return last_with_factors_->second.get();
}

/// Factors cost time, so an edit of all layers reaches only the gates at which they pay.
PairWithFactors PlanBuilder::with_gate_factors(const QuantPlan& plan) {
  std::vector<std::string> tensors = gates_to_equalize(models_, plan);
  if (tensors.empty() || !plan.contains({gate_factors})) return add_gate_factors(models_, tensors);
  QuantizeSettings settings = models_.settings;
  const std::vector<std::string> worthwhile =
      gated_tensors_worth_factors(models_.graph(), inferred_layout(plan, settings), statistics());
  std::erase_if(tensors,
                [&](const auto& name) { return !std::ranges::contains(worthwhile, name); });
  return add_gate_factors(models_, tensors);
}

const Rescaled& PlanBuilder::equalized(const QuantPlan& whole) {
  QuantPlan plan = whole.part(equalization, equalization) + whole.part(per_channel, per_channel);
  if (last_equalized_ && last_equalized_->first == plan) return last_equalized_->second;
  NameSet named;
  for (const auto& [name, layer] : models_.layer_of) {
    if (plan.has(equalization, layer)) named.insert(name);
  }
  const NameSet* only = plan.contains({equalization}) ? nullptr : &named;
  QuantizeSettings settings = models_.settings;
  Rescaled result =
      models_.layout ? equalize(models_.exact, *models_.layout, statistics(), only)
                     : equalize(models_.exact, inferred_layout(plan, settings), statistics(), only);
  return last_equalized_.emplace(std::move(plan), std::move(result)).second;
}

Encoding PlanBuilder::range_for(const RangeGroup& group, calibrate::RangeRule rule,
                                const Encoding& like, const align::Gains& gains) const {
  const Grid grid = activation_grid(like);
  // A float format's error grows with the value, so clipping gains nothing.
  if (!like.is_uniform()) rule = {calibrate::Method::minmax};
  const calibrate::Importance* importance = nullptr;
  if (rule.method == calibrate::Method::automatic)
    importance = models_.layout ? &models_.layout->importance : &importance_.value();
  // Rescaled channels each end elsewhere, which their density has taken into account.
  Range relevant = group.relevant;
  if (gains.contains(group.deciders[0])) relevant.min = -INFINITY;
  Range range = calibrate::choose_range(density_of(group, gains, *for_ranges_, importance), rule,
                                        grid, relevant);
  // A detector's high scores are rare, and these samples may hold none. The given model's did.
  const double given_top = reach_of(*models_.encoding(group.tensors[0])).max;
  if (std::isfinite(given_top))
    range.max = std::max(range.max, std::min(given_top, group.confident_score));
  return encoding_for(range, grid);
}

void PlanBuilder::choose_ranges(const QuantPlan& plan, Draft& draft) {
  const align::Gains& gains = draft.source.gains;
  if (plan.part(ranges, min_max).empty() && gains.empty()) return;
  const calibrate::Statistics& seen = statistics();
  SampleOrder order;
  order.run(host_.workers, host_.workers.count(), models_.groups.size(), [&](size_t index) {
    const RangeGroup& group = models_.groups[index];
    const bool is_whole = edits_group(plan, min_max, group, models_);
    const bool is_rescaled =
        std::ranges::any_of(group.tensors, [&](auto& name) { return gains.contains(name); });
    if (!is_observed(group, seen) ||
        !(is_whole || is_rescaled || edits_group(plan, ranges, group, models_)))
      return;
    const Encoding encoding =
        range_for(group,
                  is_whole ? calibrate::RangeRule{calibrate::Method::minmax}
                           : rule_for(group, models_.graph(), models_.settings),
                  *models_.encoding(group.tensors[0]), gains);
    order.enter(index, SampleOrder::kLastStep);
    for (const std::string& name : group.tensors) draft.encoded.encodings.tensors[name] = encoding;
  });
}

/// The constants of a layer that is no product of weights and an input. Each has one scale.
void PlanBuilder::encode_operands(const PairedLayer& layer, Draft& draft) const {
  take_exact_constants(layer, draft);
  const Graph& graph = draft.encoded.model.graph;
  for (const std::string& name : layer.constants) {
    const Encoding* given = models_.encoding(name);
    if (!given || !given->per_tensor() || given->type == ElementType::int32) continue;
    const bool is_weight = std::ranges::any_of(layer.nodes, [&](size_t at) {
      return multiplies_matrices(graph.nodes[at].op_type) && graph.nodes[at].input(1) == name;
    });
    const Tensor& constant = *graph.constant(name);
    Grid grid = is_weight ? weight_grid(models_, *given) : activation_grid(*given);
    // Such a scale holds a gate's factors exactly.
    grid.power_of_two |=
        constant.size() > 1 && std::ranges::all_of(constant.values<float>(), is_a_power_of_two);
    draft.encoded.encodings.tensors[name] = encoding_for(constant, std::nullopt, grid, false);
  }
}

QuantizeSettings PlanBuilder::settings_for_weights(const QuantPlan& plan, size_t at) const {
  const Graph& graph = models_.graph();
  const LinearLayer& linear = models_.layers[at].linear.value();
  const Encoding& given = *models_.encoding(linear.weight_name(graph));
  QuantizeSettings settings{
      .scheme = {.weights = grid_of_weights(plan, at, given),
                 .per_tensor = given.per_tensor() && !plan.has(per_channel, at)},
      .ranges = models_.settings.ranges};
  Grid& grid = settings.scheme.weights;
  if (plan.has(eight_bits, at) || plan.has(seven_bits, at))
    grid = {ElementType::int8, true, grid.power_of_two, false, grid.half_range};
  // ONNX Runtime's ConvInteger takes one zero point for all channels.
  const Node& node = linear.node(graph);
  if (node.is("Conv") && models_.given.encodings.is_dynamic(node.outputs[0]) &&
      !settings.scheme.per_tensor)
    grid.symmetric = true;
  return settings;
}

void PlanBuilder::encode_weights(const QuantPlan& plan, Draft& draft) const {
  const Graph& graph = draft.encoded.model.graph;
  const align::Gains& gains = draft.source.gains;
  std::vector<size_t> to_encode;
  for (size_t at = 0; at < models_.layers.size(); ++at) {
    const PairedLayer& layer = models_.layers[at];
    const auto has = [&](auto... kinds) { return (plan.has(kinds, at) || ...); };
    if (encode_blocks(plan, at, models_, draft.source.model.graph, draft.encoded)) continue;
    if (!layer.linear) {
      const auto is_rescaled = [&](const std::string& name) {
        return *draft.source.model.graph.constant(name) != *models_.graph().constant(name);
      };
      if (has(weights) || (!gains.empty() && std::ranges::any_of(layer.constants, is_rescaled)))
        encode_operands(layer, draft);
      continue;
    }
    const std::string& name = layer.linear->weight_name(graph);
    const bool needs_scales = has(weights, per_channel, eight_bits, seven_bits, safe_pairs) ||
                              gains.contains(layer.linear->input(graph)) ||
                              gains.contains(layer.linear->output(graph));
    if (!needs_scales && !has(balancing, biases, rounding, last_rounding)) continue;
    // Another tool's scales may suit only its own rounding of the weights.
    const bool was_exact =
        !needs_scales && *graph.constant(name) == *models_.graph().constant(name);
    take_exact_constants(layer, draft);
    if (!was_exact && (models_.encoding(name)->block_size == 0 ||
                       (has(per_channel) && !models_.encoding(name)->packing)))
      to_encode.push_back(at);
  }

  ByName<Encoding>& table = draft.encoded.encodings.tensors;
  NameSet done;  // layers may share their weights
  SampleOrder order;
  order.run(host_.workers, host_.workers.count(), to_encode.size(), [&](size_t index) {
    const size_t at = to_encode[index];
    const LinearLayer& linear = models_.layers[at].linear.value();
    const std::string& name = linear.weight_name(graph);
    const QuantizeSettings settings = settings_for_weights(plan, at);
    const Grid& grid = settings.scheme.weights;
    Encoding own = encode_weight(linear.weight(graph), linear.matrix().output_axis(), settings);
    if (has_safe_pairs(plan, at, models_)) make_room_for_pairs(linear, graph, grid, own);

    order.enter(index, SampleOrder::kLastStep);
    if (done.insert(name).second) table.at(name) = std::move(own);
    const Encoding* input = encoding_in(draft.encoded, linear.input(graph));
    // Where the user asked for one scale, one large bias must not coarsen all channels.
    if (input && input->is_uniform() && std::isnormal(input->scales[0]) &&
        !models_.settings.scheme.per_tensor &&
        make_room_for_bias(linear.bias(graph), input->scales[0], grid, table.at(name))) {
      draft.widened_weights.push_back(name);
    }
  });
}

void PlanBuilder::adjust_weights(const QuantPlan& plan, Draft& draft) {
  if (plan.part(balancing, biases).empty()) return;
  const GraphIndex index(models_.graph());
  Names names(draft.encoded.model.graph);
  for (size_t at = 0; at < models_.layers.size(); ++at) {
    const std::optional<LinearLayer>& linear = models_.layers[at].linear;
    // Tuning does the work of both.
    if (!linear || (plan.has(rounding, at) && is_tunable(*linear, index, draft.encoded.encodings)))
      continue;
    const Encoding* encoding = encoding_in(draft.encoded, linear->weight_name(models_.graph()));
    if (!encoding) continue;
    if (plan.has(balancing, at) && encoding->block_size == 0 && encoding->is_uniform() &&
        balance_kernels(*linear, grid_of_weights(plan, at, *encoding), draft.encoded))
      ++draft.balanced_layers;
    if (plan.has(biases, at) &&
        correct_bias(*linear, draft.source, statistics(), names, draft.encoded))
      ++draft.corrected_layers;
  }
}

void PlanBuilder::round_weights(const QuantPlan& plan, EditKind kind, Draft& draft) {
  const GraphIndex index(models_.graph());
  const targets::Target* target = plan.has_any(settling) ? target_ : nullptr;
  std::vector<LayerToTune> layers;
  for (size_t at = 0; at < models_.layers.size(); ++at) {
    const std::optional<LinearLayer>& linear = models_.layers[at].linear;
    if (!linear || !is_tunable(*linear, index, draft.encoded.encodings)) continue;
    const bool keeps_codes = !plan.has(kind, at);
    if (keeps_codes &&
        !(kind == last_rounding && plan.has(last_biases, at) && linear->takes_bias()))
      continue;
    Grid grid =
        grid_of_weights(plan, at, *encoding_in(draft.encoded, linear->weight_name(index.graph())));
    grid.power_of_two |= target && target->weights.power_of_two;
    const bool may_rescale = (!target || target->scales == targets::Derivation::kept) &&
                             !has_safe_pairs(plan, at, models_);
    layers.push_back({&*linear, grid, may_rescale, keeps_codes});
  }
  if (layers.empty()) return;

  EncodedModel tuned = draft.encoded;
  if (kind == rounding) {
    tuned.encodings = {std::move(tuned.encodings.tensors)};
    std::erase_if(tuned.encodings.tensors,
                  [&](const auto& entry) { return !tuned.model.graph.constant(entry.first); });
  }
  const Model& source = draft.source.model;
  tune_weights(layers, source, samples_to_tune_on(source, samples_.value(), host_), host_, tuned);
  draft.encoded.model = std::move(tuned.model);
  for (const LayerToTune& layer : layers) {
    const std::string& name = layer.linear->weight_name(index.graph());
    draft.encoded.encodings.tensors[name] = tuned.encodings.tensors.at(name);
  }
}

const Draft& PlanBuilder::fitted(const QuantPlan& whole) {
  QuantPlan plan = whole.part(activation, rounding) + whole.part(last_rounding, settling);
  Memo<Draft>& last = plan.has_any(rounding) ? last_rounded_ : last_fitted_;
  if (last && last->first == plan) return last->second;

  Draft draft{models_.given, {models_.exact}};
  for (size_t at = 0; at < models_.layers.size(); ++at) {
    const std::optional<size_t> node = models_.layers[at].dropped_activation;
    if (node && plan.has(activation, at))
      draft.encoded.model.graph.nodes[*node] = models_.graph().nodes[*node];
  }
  if (plan.has_any(equalization)) {
    draft.source = equalized(plan);
    take_gate_factors(models_.graph(), draft);
  }
  choose_ranges(plan, draft);
  encode_weights(plan, draft);
  if (plan.has_any(settling)) {
    encode_biases(draft);
    const bool changes_biases = !plan.part(biases, last_biases).empty();
    (changes_biases ? targets::choose_with_room_for_biases : targets::choose_for)(draft.encoded,
                                                                                  *target_);
  }
  adjust_weights(plan, draft);
  if (plan.has_any(rounding)) round_weights(plan, rounding, draft);
  return last.emplace(std::move(plan), std::move(draft)).second;
}

void PlanBuilder::raise_precision(const QuantPlan& plan, Draft& draft) {
  Encodings& encodings = draft.encoded.encodings;
  for (const RangeGroup& group : models_.groups) {
    const Encoding* present = encoding_in(draft.encoded, group.tensors[0]);
    if (!present) continue;
    if (edits_group(plan, to_float, group, models_)) {
      for (const std::string& name : group.tensors) encodings.tensors.erase(name);
    } else if (edits_group(plan, wide, group, models_) && bits_of(present->type) < 16) {
      Encoding encoding = targets::in_16_bits(*present);
      // A range that was clipped for the sake of 8 bits can now be wider.
      const bool is_chosen_here = edits_group(plan, ranges, group, models_) ||
                                  draft.source.gains.contains(group.tensors[0]);
      if (is_chosen_here && is_observed(group, statistics())) {
        encoding = range_for(group, rule_for(group, models_.graph(), models_.settings), encoding,
                             draft.source.gains);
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
    if (plan.has(float_inputs, at)) keep_inputs_in_float(models_.layers[at], encodings);
  }
}

/// An int32 bias has the scale of its layer's accumulator, and so follows the input and the
/// weights.
void PlanBuilder::encode_biases(Draft& draft) const {
  Graph& graph = draft.encoded.model.graph;
  const EncodedModel& given = models_.given;
  draft.float_biases.clear();
  for (const PairedLayer& layer : models_.layers) {
    if (!layer.linear || layer.linear->bias_name(graph).empty()) continue;
    const LinearLayer& linear = *layer.linear;
    const std::string& name = linear.bias_name(graph);
    const Tensor* original = given.model.graph.constant(name);
    const Encoding* before = models_.encoding(name);
    const bool is_untouched = original && *original == *graph.constant(name);
    if (is_untouched && is_encoded_alike(given, draft.encoded, linear.input(graph)) &&
        is_encoded_alike(given, draft.encoded, linear.weight_name(graph)))
      continue;
    // One that was in float, or has a scale of its own, keeps that.
    if (original && (!before || before->type != ElementType::int32)) continue;
    // At a finer scale, it need not keep the error of the old one.
    if (const Tensor* exact = draft.source.model.graph.constant(name);
        is_untouched && !models_.layout &&
        nearest_codes(*exact, *before) == nearest_codes(*original, *before) &&
        targets::magnitude_of(targets::bounds_of(to_code_units(*exact, *before))) < 0x1p31) {
      graph.constants[name] = *exact;
    }
    if (!encode_bias(linear, graph, draft.encoded.encodings)) draft.float_biases.push_back(name);
  }
}

Draft PlanBuilder::draft(const QuantPlan& plan) {
  if (WithFactors* other = with_factors(plan)) return other->builder.draft(other->rest_of(plan));
  Draft draft = fitted(plan);
  raise_precision(plan, draft);
  encode_biases(draft);
  if (!plan.part(last_rounding, last_biases).empty()) {
    round_weights(plan, last_rounding, draft);
    encode_biases(draft);
  }
  return draft;
}

EncodedModel PlanBuilder::finish(EncodedModel draft, const QuantPlan& plan) const {
  for (const std::string& end : models_.coded_ends) {
    if (draft.encodings.tensors.contains(end)) draft.encodings.coded_ends.insert(end);
  }
  drop_unused(draft.model.graph);
  if (!plan.has_any(settling)) return draft;
  return targets::settle(std::move(draft), *target_).model;
}

std::vector<size_t> PlanBuilder::changed_by(const QuantPlan& plan) {
  if (WithFactors* other = with_factors(plan))
    return other->builder.changed_by(other->rest_of(plan));
  return changed_layers(models_, models_.given, draft(plan).encoded);
}

std::vector<size_t> changed_layers(const EditablePair& models, const EncodedModel& before,
                                   const EncodedModel& after) {
  const auto keeps_tensor = [&](const std::string& name) {
    return is_encoded_alike(before, after, name) &&
           before.encodings.nodes.contains(name) == after.encodings.nodes.contains(name);
  };
  const auto keeps_constant = [&](const std::string& name) {
    return has_same_codes(before, after, name);
  };
  const auto keeps_node = [&](size_t at) {
    return before.model.graph.nodes[at].op_type == after.model.graph.nodes[at].op_type;
  };
  std::vector<size_t> changed;
  for (size_t at = 0; at < models.layers.size(); ++at) {
    const PairedLayer& layer = models.layers[at];
    if (!std::ranges::all_of(layer.tensors, keeps_tensor) ||
        !std::ranges::all_of(constants_of(layer, after.model.graph), keeps_constant) ||
        !std::ranges::all_of(layer.nodes, keeps_node))
      changed.push_back(at);
  }
  return changed;
}

}  // namespace quantscope::quantize
