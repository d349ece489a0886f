#include "core/align/rescaling.h"

#include <cmath>
#include <numeric>

#include "core/align/weight_pairs.h"
#include "core/graph/operators.h"

namespace quantscope {
namespace {

/// Factors closer than this are taken for rounding.
constexpr float kSameFactor = 0.02F;

/// The least-squares gain of each output channel from one weight to another.
struct Fit {
  Factors gains;
  double energy = 0;
  double error = 0;         ///< with no gains
  double fitted_error = 0;  ///< with them

  /// Rounding alone leaves a fit little to explain.
  bool found_gains() const { return error > 4 * fitted_error && error > 1e-6 * energy; }
};

Fit fit_gains(const WeightMatrix& matrix, const Tensor& from, const Tensor& to) {
  struct Sums {
    double aa = 0;
    double ab = 0;
    double bb = 0;
  };
  std::vector<Sums> channels(matrix.outputs());
  const float* a = from.values<float>().data();
  const float* b = to.values<float>().data();
  matrix.for_each_kernel([&](size_t output, size_t /*input*/, size_t offset, size_t count) {
    Sums& sums = channels[output];
    for (size_t i = offset; i < offset + count; ++i) {
      sums.aa += double{a[i]} * a[i];
      sums.ab += double{a[i]} * b[i];
      sums.bb += double{b[i]} * b[i];
    }
  });
  Fit fit;
  std::vector<float> gains;
  for (const auto [aa, ab, bb] : channels) {
    // A channel that was rounded away has no gain of 0: it has an error.
    const double gain = ab > 0 && std::isnormal(static_cast<float>(ab / aa)) ? ab / aa : 1;
    gains.push_back(static_cast<float>(gain));
    fit.energy += bb;
    fit.error += aa - 2 * ab + bb;
    fit.fitted_error += gain * gain * aa - 2 * gain * ab + bb;
  }
  fit.gains = Factors(std::move(gains));
  return fit;
}

/// Whether f(g·x) = g·f(x) for positive gains per channel. An added constant is rescaled with them.
bool commutes(const Layer& layer) {
  const std::string_view kind = layer.kind();
  return kind.ends_with("Pool") ||
         is_one_of(kind, {"Relu", "LeakyRelu", "PRelu", "Resize", "Pad", "Dropout", "ReduceMean",
                          "ReduceMax", "Reshape", "Transpose", "Add", "Sub", "Mul", "Div",
                          "BatchNormalization"});
}

class RescalingFinder {
 public:
  RescalingFinder(const ProbedModel& reference, const ProbedModel& candidate,
                  const Alignment& alignment)
      : reference_(reference),
        candidate_(candidate),
        alignment_(alignment),
        gains_(alignment.pairs.size()),
        groups_(alignment.pairs.size()),
        refuted_(alignment.pairs.size()) {
    std::iota(groups_.begin(), groups_.end(), 0);
  }

  std::vector<Rescaling> run() && {
    for (size_t pair = 0; pair < gains_.size(); ++pair) follow(pair);
    std::vector<Rescaling> result(gains_.size());
    for (size_t pair = 0; pair < gains_.size(); ++pair) {
      if (refuted_[group_of(pair)]) gains_[pair] = {};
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
  void join(const Operand& operand, size_t pair) {
    if (operand.gains.empty()) return;
    const size_t from = group_of(*operand.pair);
    if (refuted_[from]) refuted_[group_of(pair)] = true;
    groups_[from] = group_of(pair);
  }
  void refute(const Operand& operand) {
    if (!operand.gains.empty()) refuted_[group_of(*operand.pair)] = true;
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
    if (!refuted_[group_of(*result.pair)]) result.gains = gains_[*result.pair];
    for (size_t c : candidate_.layers()[alignment_.pairs[pair].candidate[0]].inputs) {
      const Factors added = step_back(candidate_, alignment_.of_candidate, c);
      if (alignment_.of_candidate[c] == result.pair) result.inserted = added / dropped;
    }
    return result;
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
      refuted_[group_of(pair)] = true;
    }
  }

  /// For a convolution or matrix product: the gains of its output. Nothing for other layers.
  std::optional<Factors> through_weights(size_t pair, const std::vector<Operand>& operands) {
    if (operands.size() != 1 ||
        !is_one_of(head(pair).kind(), {"Conv", "ConvTranspose", "MatMul"})) {
      return std::nullopt;
    }
    const auto weights = pair_weights(reference_, candidate_, alignment_.pairs[pair], 0);
    if (!weights) return std::nullopt;
    const auto matrix = WeightMatrix::of(head(pair), weights->reference.stored.shape());
    const Operand& input = operands[0];
    const Factors per_output = Factors() / folded(pair, 1);
    if (!matrix || !input.total().fits(matrix->inputs()) || !per_output.fits(matrix->outputs())) {
      return std::nullopt;
    }

    const Tensor original = weights->reference.values();
    const Tensor actual = weights->as_reference(weights->candidate.values());
    const auto fit_with = [&](const Factors& input_gains) {
      return fit_gains(*matrix, matrix->scale(original, per_output, Factors() / input_gains),
                       actual);
    };
    const Fit without = fit_with(input.inserted);
    if (input.gains.empty()) return without.found_gains() ? without.gains : Factors();

    const Fit with = fit_with(input.total());
    const bool cancels =
        with.error < without.error / 4 || with.fitted_error < without.fitted_error / 2;
    if (matrix->is_depthwise() && with.found_gains()) {
      // It cannot tell gains before it from gains after it: the next layer decides on both.
      join(input, pair);
      return with.gains;
    }
    if (!cancels) refute(input);
    const Fit& fit = cancels ? with : without;
    return fit.found_gains() ? fit.gains : Factors();
  }

  Factors through_other(size_t pair, const std::vector<Operand>& operands) {
    Factors own = folded(pair, 0);
    if (own.close_to({}, kSameFactor)) own = {};
    if (std::ranges::all_of(operands, [](const Operand& each) { return each.gains.empty(); })) {
      return own;
    }
    const std::optional<Factors> passed = passed_on(pair, operands);
    for (const Operand& each : operands) {
      if (passed) {
        join(each, pair);
      } else {
        refute(each);
      }
    }
    Factors gains = passed.value_or(Factors()) * own;
    return gains.close_to({}, kSameFactor) && !own.empty() ? Factors() : gains;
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
  std::vector<bool> refuted_;
};

}  // namespace

std::vector<Rescaling> find_rescaling(const ProbedModel& reference, const ProbedModel& candidate,
                                      const Alignment& alignment) {
  return RescalingFinder(reference, candidate, alignment).run();
}

}  // namespace quantscope
