#include "core/align/rescaling.h"

#include <numeric>

#include "core/align/gain_fit.h"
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

/// In some gains. A later one overrules an earlier.
enum class Belief : uint8_t { open, cancelled, refuted };

class RescalingFinder {
 public:
  RescalingFinder(const ProbedModel& reference, const ProbedModel& candidate,
                  const Alignment& alignment)
      : reference_(reference),
        candidate_(candidate),
        alignment_(alignment),
        gains_(alignment.pairs.size()),
        groups_(alignment.pairs.size()),
        beliefs_(alignment.pairs.size()) {
    std::iota(groups_.begin(), groups_.end(), 0);
  }

  std::vector<Rescaling> run(const Gains* known) && {
    for (size_t pair = 0; pair < gains_.size(); ++pair)
      known ? look_up(pair, *known) : follow(pair);
    std::vector<Rescaling> result(gains_.size());
    for (size_t pair = 0; pair < gains_.size(); ++pair) {
      if (belief_in(pair) != Belief::cancelled) gains_[pair] = {};
      result[pair].gains = gains_[pair];
      if (head(pair).inputs.empty()) continue;
      result[pair].weight_outputs = gains_[pair] / folded(pair, 1);
      result[pair].weight_inputs = Factors() / operand(pair, 0).total();
    }
    return result;
  }

 private:
  /// The factors by which an operand of the candidate differs from the reference's.
  struct Operand {
    std::optional<size_t> pair;
    Factors gains;     ///< of the paired tensor that it comes from
    Factors inserted;  ///< by layers in between that only one side has

    Factors total() const { return gains * inserted; }
  };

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

  // Tensors whose gains stand or fall together form a group.
  size_t group_of(size_t pair) {
    while (groups_[pair] != pair) pair = groups_[pair] = groups_[groups_[pair]];
    return pair;
  }
  Belief& belief_in(size_t pair) { return beliefs_[group_of(pair)]; }
  void settle(const Operand& operand, Belief belief) {
    if (!operand.gains.empty()) {
      belief_in(*operand.pair) = std::max(belief_in(*operand.pair), belief);
    }
  }
  void join(const Operand& operand, size_t pair) {
    if (operand.gains.empty()) return;
    belief_in(pair) = std::max(belief_in(pair), belief_in(*operand.pair));
    groups_[group_of(*operand.pair)] = group_of(pair);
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
    Operand result{.pair = alignment_.of_reference[r]};
    if (!result.pair) return result;
    if (belief_in(*result.pair) != Belief::refuted) result.gains = gains_[*result.pair];
    for (size_t c : candidate_.layers()[alignment_.pairs[pair].candidate[0]].inputs) {
      const Factors added = step_back(candidate_, alignment_.of_candidate, c);
      if (alignment_.of_candidate[c] == result.pair) result.inserted = added / dropped;
    }
    return result;
  }

  void look_up(size_t pair, const Gains& known) {
    const auto found =
        known.find(candidate_.layers()[alignment_.pairs[pair].candidate.back()].tensor);
    if (found == known.end() || found->second.size() != channels(pair)) return;
    gains_[pair] = Factors(found->second);
    belief_in(pair) = Belief::cancelled;
  }

  void follow(size_t pair) {
    std::vector<Operand> operands;
    for (size_t i = 0; i < head(pair).inputs.size(); ++i) operands.push_back(operand(pair, i));
    if (operands.empty()) return;

    std::optional<Factors> gains = through_weights(pair, operands);
    if (!gains) gains = through_other(pair, operands);
    if (gains->empty()) return;

    std::vector<float> each(channels(pair));
    const bool fits = !each.empty() && gains->fits(each.size());
    for (size_t i = 0; fits && i < each.size(); ++i) each[i] = (*gains)[i] > 0 ? (*gains)[i] : 1;
    gains_[pair] = Factors(std::move(each));
    const Layer& last = reference_.layers()[alignment_.pairs[pair].reference.back()];
    const auto unpaired = [&](size_t reader) {
      return !alignment_.of_reference[reader] && !is_incidental(reference_.layers()[reader]);
    };
    if (!fits || last.is_output || std::ranges::any_of(last.readers, unpaired)) {
      belief_in(pair) = Belief::refuted;
    }
  }

  /// For a convolution or matrix product: the gains of its output. Nothing for other layers.
  std::optional<Factors> through_weights(size_t pair, const std::vector<Operand>& operands) {
    if (operands.size() != 1 || !multiplies_matrices(head(pair).op_type())) {
      return std::nullopt;
    }
    const auto weights = pair_weights(reference_, candidate_, alignment_.pairs[pair], 0);
    if (!weights) return std::nullopt;
    const auto matrix = weight_matrix_of(head(pair), weights->reference.stored.shape());
    const Operand& input = operands[0];
    const Factors per_output = Factors() / folded(pair, 1);
    if (!matrix || !input.total().fits(matrix->inputs()) || !per_output.fits(matrix->outputs())) {
      return std::nullopt;
    }

    const Tensor original = weights->reference.values();
    const Tensor actual = weights->as_reference(weights->candidate.values());
    const auto fit_with = [&](const Factors& input_gains) {
      return GainFit(*matrix, matrix->scale(original, per_output, Factors() / input_gains), actual);
    };
    const auto gains_of = [&](const GainFit& fit) {
      if (!fit.found_gains()) return Factors();
      const LayerPair& layers = alignment_.pairs[pair];
      return fit.gains(per_output.empty() ? pair_weights(reference_, candidate_, layers, 1)
                                          : std::nullopt);
    };
    const GainFit without = fit_with(input.inserted);
    if (input.gains.empty()) return gains_of(without);

    const GainFit with = fit_with(input.total());
    if (Factors gains = gains_of(with); matrix->is_depthwise() && !gains.empty()) {
      // It cannot tell gains before it from gains after it: the next layer decides on both.
      join(input, pair);
      return gains;
    }
    const bool cancels = with.explains(with.error, without.error, 4) ||
                         with.explains(with.fitted_error, without.fitted_error, with.beyond_chance);
    settle(input, cancels ? Belief::cancelled : Belief::refuted);
    return gains_of(cancels ? with : without);
  }

  Factors through_other(size_t pair, const std::vector<Operand>& operands) {
    const Layer& counterpart = candidate_.layers()[alignment_.pairs[pair].candidate[0]];
    Factors own = head(pair).kind() == counterpart.kind() ? folded(pair, 0) : Factors();
    if (own.close_to({}, kSameFactor)) own = {};
    if (std::ranges::all_of(operands, [](const Operand& each) { return each.gains.empty(); })) {
      return own;
    }
    const std::optional<Factors> passed = passed_on(pair, operands);
    if (!passed) {
      for (const Operand& each : operands) settle(each, Belief::refuted);
      return own;
    }
    const Factors gains = *passed * own;
    if (!own.empty() && gains.close_to({}, kSameFactor)) {
      for (const Operand& each : operands) settle(each, Belief::cancelled);
      return {};
    }
    for (const Operand& each : operands) join(each, pair);
    return gains;
  }

  /// The gains that a layer without a weight matrix hands on, if it does.
  std::optional<Factors> passed_on(size_t pair, const std::vector<Operand>& operands) const {
    const Layer& layer = head(pair);
    if (layer.kind() == "Concat") {
      std::vector<float> joined;
      for (const Operand& each : operands) {
        if (!each.pair) return std::nullopt;
        for (size_t i = 0; i < channels(*each.pair); ++i) joined.push_back(each.gains[i]);
      }
      if (joined.size() == channels(pair)) return Factors(std::move(joined));
    }
    if (!commutes(layer) && layer.kind() != "Concat") return std::nullopt;
    Factors gains = operands[0].gains;
    for (const Operand& other : std::span(operands).subspan(1)) {
      if (layer.kind() == "Mul") {
        gains = gains * other.gains;
      } else if (layer.kind() == "Div") {
        gains = gains / other.gains;
      } else if (!gains.close_to(other.gains, 5 * kSameFactor)) {
        return std::nullopt;
      }
    }
    return gains;
  }

  const ProbedModel& reference_;
  const ProbedModel& candidate_;
  const Alignment& alignment_;
  std::vector<Factors> gains_;
  std::vector<size_t> groups_;
  std::vector<Belief> beliefs_;
};

}  // namespace

std::vector<Rescaling> find_rescaling(const ProbedModel& reference, const ProbedModel& candidate,
                                      const Alignment& alignment, const Gains* known) {
  return RescalingFinder(reference, candidate, alignment).run(known);
}

}  // namespace quantscope::align
