// If a layer's input has the gains h and its output the gains g, its weights and bias are
//
//   W'[o, i] = W[o, i] · g[o] / h[i]        b'[o] = b[o] · g[o]
//
// The pairs are visited in order. Each convolution or matrix product shows g through its rows and
// its bias, and h through its columns. All of these go into a GainPool, as one of them alone may
// show nothing: trained models have dead channels, whose weights are rounded to zeros.
//
// Gains pass through the layers that commute with them, and the tensors that share them form a
// group. A group's gains count if more readers undo them than do not, and if they reach neither an
// output nor a layer that does not commute. Outputs thus never have gains, so an error that changes
// them always stays in the figures of some layer.

#include "core/align/rescaling.h"

#include <cmath>
#include <numeric>

#include "core/align/gain_fit.h"
#include "core/align/gain_pool.h"
#include "core/graph/operators.h"

namespace quantscope::align {
namespace {

/// Whether f(g·x) = g·f(x) for positive gains per channel. An added constant is rescaled with them.
bool commutes(const Layer& layer) {
  const std::string_view kind = layer.kind();
  return kind.ends_with("Pool") ||
         is_one_of(kind, {"Relu", "LeakyRelu", "PRelu", "Resize", "Pad", "Dropout", "ReduceMean",
                          "ReduceMax", "Reshape", "Transpose", "Add", "Sub", "Mul", "Div",
                          "BatchNormalization"});
}

/// Bias correction moves a bias, so it shows a gain only roughly.
constexpr float kBiasDeviation = 0.05F;

using GainIds = std::vector<GainPool::Id>;

/// What speaks for the gains of a group of tensors.
struct Support {
  int votes = 0;  ///< the readers that undo them, less those that do not
  bool is_refuted = false;
};

class RescalingFinder {
 public:
  RescalingFinder(const ProbedModel& reference, const ProbedModel& candidate,
                  const Alignment& alignment)
      : reference_(reference),
        candidate_(candidate),
        alignment_(alignment),
        ids_(alignment.pairs.size()),
        groups_(alignment.pairs.size()),
        support_(alignment.pairs.size()) {
    std::iota(groups_.begin(), groups_.end(), 0);
  }

  std::vector<Rescaling> run(const Gains* known) && {
    for (size_t pair = 0; pair < ids_.size(); ++pair) known ? look_up(pair, *known) : follow(pair);
    std::vector<Rescaling> result(ids_.size());
    for (size_t pair = 0; pair < ids_.size(); ++pair) {
      if (support_of(pair).is_refuted || support_of(pair).votes <= 0) ids_[pair] = {};
      result[pair].gains = pool_.gains(ids_[pair]);
      if (head(pair).inputs.empty()) continue;
      result[pair].weight_outputs = result[pair].gains / folded(pair, 1);
      result[pair].weight_inputs = Factors() / total(operand(pair, 0));
    }
    return result;
  }

 private:
  /// How an operand of the candidate differs from the reference's.
  struct Operand {
    size_t pair = 0;      ///< the paired tensor that it comes from
    size_t channels = 0;  ///< of that tensor; 0 if there is none
    GainIds ids;          ///< of that tensor's gains, if it has any
    Factors inserted;     ///< by layers in between that only one side has
  };

  /// A pair's main weights, both in the reference's layout and with folded factors applied.
  struct Matrices {
    WeightMatrix layout;
    Tensor reference;
    Tensor candidate;
    std::optional<WeightPair> biases;

    /// `mask` has a 0 for each input channel to leave out.
    GainFit fit_rows(const Factors& input_gains, const Factors& mask = {}) const {
      return {layout, layout.scale(reference, Factors(), mask / input_gains),
              layout.scale(candidate, Factors(), mask)};
    }
  };

  Factors total(const Operand& operand) const {
    return pool_.gains(operand.ids) * operand.inserted;
  }

  const Layer& head(size_t pair) const {
    return reference_.layers()[alignment_.pairs[pair].reference[0]];
  }
  const Probe& probe(size_t pair) const {
    return reference_.probe_of(alignment_.pairs[pair].reference.back());
  }
  size_t channels(size_t pair) const {
    const Probe& seen = probe(pair);
    return seen.channel_axis ? static_cast<size_t>(seen.shape[*seen.channel_axis]) : 0;
  }

  size_t group_of(size_t pair) {
    while (groups_[pair] != pair) pair = groups_[pair] = groups_[groups_[pair]];
    return pair;
  }
  Support& support_of(size_t pair) { return support_[group_of(pair)]; }
  void vote(const Operand& operand, bool is_undone) {
    if (!operand.ids.empty()) support_of(operand.pair).votes += is_undone ? 1 : -1;
  }
  void join(const Operand& operand, size_t pair) {
    if (operand.ids.empty() || group_of(operand.pair) == group_of(pair)) return;
    support_of(pair).votes += support_of(operand.pair).votes;
    support_of(pair).is_refuted |= support_of(operand.pair).is_refuted;
    groups_[group_of(operand.pair)] = group_of(pair);
  }

  /// The candidate's constant factors over the reference's, from the layer at `first` of each
  /// chain.
  Factors folded(size_t pair, size_t first) const {
    const LayerPair& layers = alignment_.pairs[pair];
    return constant_factors(candidate_, std::span(layers.candidate).subspan(first)) /
           constant_factors(reference_, std::span(layers.reference).subspan(first));
  }

  /// Steps back from `layer` to a paired one, and returns the factors on the way.
  static Factors step_back(const ProbedModel& model,
                           const std::vector<std::optional<size_t>>& pair_of, size_t& layer) {
    std::vector<size_t> between;
    while (!pair_of[layer] && is_incidental(model.layers()[layer])) {
      between.push_back(layer);
      layer = model.layers()[layer].inputs[0];
    }
    return constant_factors(model, between);
  }

  Operand operand(size_t pair, size_t index) {
    size_t r = head(pair).inputs[index];
    const Factors dropped = step_back(reference_, alignment_.of_reference, r);
    const std::optional<size_t> source = alignment_.of_reference[r];
    if (!source) return {};
    Operand result{*source, channels(*source)};
    if (!support_of(*source).is_refuted) result.ids = ids_[*source];
    for (size_t c : candidate_.layers()[alignment_.pairs[pair].candidate[0]].inputs) {
      const Factors added = step_back(candidate_, alignment_.of_candidate, c);
      if (alignment_.of_candidate[c] == source) result.inserted = added / dropped;
    }
    return result;
  }

  /// New entries for gains that are as certain as those of `source`, or exact without any.
  GainIds add_gains(const Factors& gains, const GainIds& source = {}) {
    GainIds ids;
    for (const float gain : gains.values()) {
      const float deviation =
          source.empty() ? 0 : pool_.estimate(source[ids.size() % source.size()]).deviation;
      pool_.observe(ids.emplace_back(pool_.add()), {gain, deviation});
    }
    return ids;
  }

  void look_up(size_t pair, const Gains& known) {
    const auto found =
        known.find(candidate_.layers()[alignment_.pairs[pair].candidate.back()].tensor);
    if (found == known.end() || found->second.size() != channels(pair)) return;
    ids_[pair] = add_gains(Factors(found->second));
    support_of(pair).votes = 1;
  }

  void follow(size_t pair) {
    std::vector<Operand> operands;
    for (size_t i = 0; i < head(pair).inputs.size(); ++i) operands.push_back(operand(pair, i));
    if (operands.empty()) return;

    const std::optional<Matrices> weights = matrices_of(pair, operands);
    GainIds ids =
        weights ? through_weights(pair, *weights, operands[0]) : through_other(pair, operands);
    if (ids.empty()) return;
    if (ids.size() == 1) ids.resize(channels(pair), GainPool::Id{ids[0]});

    const Layer& last = reference_.layers()[alignment_.pairs[pair].reference.back()];
    const auto unpaired = [&](size_t reader) {
      return !alignment_.of_reference[reader] && !is_incidental(reference_.layers()[reader]);
    };
    support_of(pair).is_refuted |= ids.empty() || ids.size() != channels(pair) || last.is_output ||
                                   std::ranges::any_of(last.readers, unpaired);
    ids_[pair] = std::move(ids);
  }

  /// Nothing unless the pair is a convolution or matrix product whose weights can be compared.
  std::optional<Matrices> matrices_of(size_t pair, const std::vector<Operand>& operands) const {
    if (operands.size() != 1 || !multiplies_matrices(head(pair).op_type())) {
      return std::nullopt;
    }
    const LayerPair& layers = alignment_.pairs[pair];
    const auto weights = pair_weights(reference_, candidate_, layers, 0);
    if (!weights) return std::nullopt;
    const auto layout = weight_matrix_of(head(pair), weights->reference.stored.shape());
    const Factors per_output = Factors() / folded(pair, 1);
    if (!layout || !total(operands[0]).fits(layout->inputs()) ||
        !per_output.fits(layout->outputs())) {
      return std::nullopt;
    }
    return Matrices{
        *layout, layout->scale(weights->reference.values(), per_output, Factors()),
        weights->as_reference(weights->candidate.values()),
        per_output.empty() ? pair_weights(reference_, candidate_, layers, 1) : std::nullopt};
  }

  GainIds through_weights(size_t pair, const Matrices& weights, const Operand& input) {
    if (input.ids.empty()) return output_gains(weights, weights.fit_rows(input.inserted));
    if (weights.layout.is_depthwise()) {
      // It cannot tell gains before it from gains after it, so the next layer decides on both.
      GainIds ids = output_gains(weights, weights.fit_rows(total(input)), input.ids);
      if (!ids.empty()) {
        join(input, pair);
        return ids;
      }
    }

    const Factors mask = weights.layout.is_depthwise() ? Factors() : certain_channels(input.ids);
    const Factors assumed = total(input);
    const GainFit with = weights.fit_rows(assumed, mask);
    const GainFit without = weights.fit_rows(input.inserted, mask);
    // Gains of the layer's own outputs make the error without a fit large either way.
    const bool is_undone =
        with.explains(with.error, without.error, with.found_gains() ? 4 : 1.05) ||
        with.explains(with.fitted_error, without.fitted_error, with.beyond_chance);
    vote(input, is_undone);
    if (!is_undone) return output_gains(weights, without);
    observe_columns(weights, with, input);
    const bool is_unchanged = total(input).close_to(assumed, kSameFactor);
    return output_gains(weights, is_unchanged ? with : weights.fit_rows(total(input)));
  }

  /// A mask without the few channels whose gains are too uncertain to fit others by.
  Factors certain_channels(const GainIds& ids) const {
    std::vector<float> mask;
    for (const GainPool::Id id : ids)
      mask.push_back(pool_.estimate(id).deviation <= kSameFactor ? 1 : 0);
    const auto certain = std::ranges::count(mask, 1.0F);
    const bool is_of_use = certain < std::ssize(mask) && 2 * certain > std::ssize(mask);
    return is_of_use ? Factors(std::move(mask)) : Factors();
  }

  void observe_columns(const Matrices& weights, const GainFit& rows, const Operand& input) {
    if (input.ids.size() != weights.layout.inputs()) return;
    const Tensor expected =
        weights.layout.scale(weights.reference, Factors(rows.fitted), Factors() / input.inserted);
    const GainFit columns(weights.layout, expected, weights.candidate, GainFit::Along::inputs);
    for (size_t i = 0; i < input.ids.size(); ++i)
      pool_.observe(input.ids[i], {1 / columns.fitted[i], columns.deviations[i]});
  }

  /// None if the rows show no gains. A depthwise layer's are no more certain than its `inputs`.
  GainIds output_gains(const Matrices& weights, const GainFit& rows, const GainIds& inputs = {}) {
    const Factors gains = rows.found_gains() ? rows.gains(weights.biases) : Factors();
    GainIds ids(gains.values().size());
    const std::vector<float> of_biases = bias_gains(weights.biases, ids.size());
    for (size_t i = 0; i < ids.size(); ++i) {
      const float inherited =
          inputs.empty() ? 0 : pool_.estimate(inputs[i * inputs.size() / ids.size()]).deviation;
      ids[i] = pool_.add();
      pool_.observe(ids[i], {gains[i], std::hypot(rows.deviations[i], inherited)});
      pool_.observe(ids[i], {of_biases[i], kBiasDeviation});
    }
    return ids;
  }

  GainIds through_other(size_t pair, std::vector<Operand> operands) {
    for (Operand& each : operands) {
      if (each.ids.empty() || !is_undone_on_the_way(each)) continue;
      vote(each, true);
      each.ids.clear();
    }
    const Layer& counterpart = candidate_.layers()[alignment_.pairs[pair].candidate[0]];
    Factors own = head(pair).kind() == counterpart.kind() ? folded(pair, 0) : Factors();
    if (own.close_to({}, kSameFactor)) own = {};
    if (std::ranges::all_of(operands, [](const Operand& each) { return each.ids.empty(); }))
      return add_gains(own);
    const GainIds passed = passed_on(pair, operands);
    if (passed.empty()) {
      for (const Operand& each : operands) {
        if (!each.ids.empty()) support_of(each.pair).is_refuted = true;
      }
      return add_gains(own);
    }
    const Factors gains = pool_.gains(passed) * own;
    if (!own.empty() && gains.close_to({}, kSameFactor)) {
      for (const Operand& each : operands) vote(each, true);
      return {};
    }
    for (const Operand& each : operands) join(each, pair);
    return own.empty() ? passed : add_gains(gains, passed);
  }

  /// Whether factors that only the candidate has take the gains out again, as before a SiLU's gate.
  /// They then show the gains exactly, even those of dead channels.
  bool is_undone_on_the_way(const Operand& operand) {
    const size_t count = operand.ids.size();
    if (operand.inserted.empty() || !operand.inserted.fits(count)) return false;
    const Factors left = total(operand);
    const auto is_one = [](float gain) { return std::abs(gain - 1) <= kBiasDeviation; };
    if (!left.empty() &&
        4 * std::ranges::count_if(left.values(), is_one) < 3 * std::ssize(left.values()))
      return false;
    for (size_t i = 0; i < count; ++i) pool_.observe(operand.ids[i], {1 / operand.inserted[i], 0});
    return true;
  }

  /// The gains that a layer without a weight matrix hands on. None if it does not commute.
  GainIds passed_on(size_t pair, const std::vector<Operand>& operands) {
    const Layer& layer = head(pair);
    if (layer.kind() == "Concat") {
      GainIds joined;
      for (const Operand& each : operands) {
        joined.insert(joined.end(), each.ids.begin(), each.ids.end());
        if (each.ids.empty()) joined.resize(joined.size() + each.channels, GainPool::kOne);
      }
      return joined.size() == channels(pair) ? joined : shared_by(operands);
    }
    if (!commutes(layer)) return {};
    if (operands.size() != 2 || !is_one_of(layer.kind(), {"Mul", "Div"}))
      return shared_by(operands);
    const GainIds& first = operands[0].ids;
    const GainIds& second = operands[1].ids;
    if (second.empty()) return first;
    if (layer.kind() == "Div") return add_gains(pool_.gains(first) / pool_.gains(second), second);
    return first.empty() ? second : add_gains(pool_.gains(first) * pool_.gains(second), first);
  }

  /// The gains of operands that must all have the same, as the terms of a sum. Where two differ,
  /// the pool's vote decides, and the layer that loses it shows the error.
  GainIds shared_by(const std::vector<Operand>& operands) {
    const GainIds& shared =
        std::ranges::max_element(operands, {}, [](auto& each) { return each.ids.size(); })->ids;
    const auto may_be_one = [&](GainPool::Id id) {
      const GainEstimate estimate = pool_.estimate(id);
      return supports({estimate.gain, estimate.deviation + kSameFactor}, 1);
    };
    for (const Operand& each : operands) {
      if (each.ids.empty() && !std::ranges::all_of(shared, may_be_one)) return {};
      for (size_t i = 0; !each.ids.empty() && i < shared.size(); ++i)
        pool_.unite(shared[i], each.ids[i % each.ids.size()]);
    }
    return shared;
  }

  const ProbedModel& reference_;
  const ProbedModel& candidate_;
  const Alignment& alignment_;
  GainPool pool_;
  std::vector<GainIds> ids_;  ///< for each pair, one per channel, or none without gains
  std::vector<size_t> groups_;
  std::vector<Support> support_;
};

}  // namespace

std::vector<Rescaling> find_rescaling(const ProbedModel& reference, const ProbedModel& candidate,
                                      const Alignment& alignment, const Gains* known) {
  return RescalingFinder(reference, candidate, alignment).run(known);
}

}  // namespace quantscope::align
