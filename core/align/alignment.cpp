// Each layer of the reference, in graph order, takes the first free layer of the candidate that one
// of these rules finds:
//
//   structure  the same operator on operands that are paired already
//   name       the same name, with the same operator or plausible values
//   weights    the same operator, with weights of the same signs
//   values     each is the other's most alike tensor, with a likeness of at least kAlike
//
// Both models must have been probed on the same sample, with their layers in topological order.

#include "core/align/alignment.h"

#include <map>
#include <ranges>

#include "core/align/evidence.h"
#include "core/align/folding.h"
#include "core/graph/operators.h"

namespace quantscope::align {
namespace {

/// How many later layers of one shape a fused operator may reach over.
constexpr size_t kLargestFusion = 8;

/// One side, and how far it is paired.
struct Walk {
  const std::vector<Layer>& layers;
  std::vector<std::optional<size_t>>& pair_of;

  bool is_free(size_t layer) const { return !pair_of[layer]; }

  /// The pair that feeds an operand, if need be through incidental layers that have none.
  std::optional<size_t> source(size_t input) const {
    while (is_free(input) && is_incidental(layers[input])) input = layers[input].inputs[0];
    return pair_of[input];
  }

  std::vector<std::optional<size_t>> sources(size_t layer) const {
    std::vector<std::optional<size_t>> pairs;
    for (const size_t input : layers[layer].inputs) pairs.push_back(source(input));
    if (is_one_of(layers[layer].op_type(), {"Add", "Mul", "Sum", "Max", "Min"})) {
      std::ranges::sort(pairs);
    }
    return pairs;
  }

  /// The free layers that `layer` feeds, the direct ones first.
  std::vector<size_t> fed_by(size_t layer) const {
    std::vector<size_t> found;
    const auto add_readers = [&](size_t of) {
      std::ranges::copy_if(layers[of].readers, std::back_inserter(found),
                           [&](size_t reader) { return is_free(reader); });
    };
    add_readers(layer);
    for (size_t i = 0; i < found.size(); ++i) {
      if (is_incidental(layers[found[i]])) add_readers(found[i]);
    }
    return found;
  }

  /// A layer and the free ones that follow it in a line and may have been folded into it.
  std::vector<size_t> chain_from(size_t layer) const {
    std::vector<size_t> chain = {layer};
    while (const std::optional<size_t> next = foldable_reader(layers, chain.back())) {
      if (!is_free(*next)) break;
      chain.push_back(*next);
    }
    return chain;
  }
};

class Aligner {
 public:
  Aligner(const ProbedModel& reference, const ProbedModel& candidate)
      : reference_model_(reference),
        evidence_(reference, candidate),
        result_{.of_reference = std::vector<std::optional<size_t>>(reference.layers().size()),
                .of_candidate = std::vector<std::optional<size_t>>(candidate.layers().size())},
        reference_{reference.layers(), result_.of_reference},
        candidate_{candidate.layers(), result_.of_candidate} {
    for (size_t r = 0; r < reference_.layers.size(); ++r) {
      by_shape_[reference.probe_of(r).essential_shape()].reference.push_back(r);
    }
    for (size_t c = 0; c < candidate_.layers.size(); ++c) {
      by_shape_[candidate.probe_of(c).essential_shape()].candidate.push_back(c);
    }
  }

  Alignment run(const std::vector<InputPair>& inputs) && {
    for (const InputPair& input : inputs) {
      const auto r = std::ranges::find(reference_.layers, input.reference, &Layer::tensor);
      const auto c = std::ranges::find(candidate_.layers, input.candidate, &Layer::tensor);
      add({.reference = {static_cast<size_t>(r - reference_.layers.begin())},
           .candidate = {static_cast<size_t>(c - candidate_.layers.begin())}});
    }
    for (size_t r = 0; r < reference_.layers.size(); ++r) {
      if (!reference_.is_free(r) || reference_.layers[r].is_input()) continue;
      if (try_pair(r, by_structure(r), MatchMethod::structure) ||
          try_pair(r, by_name(r), MatchMethod::name) ||
          try_pair(r, by_weights(r), MatchMethod::value)) {
        continue;
      }
      if (const auto alike = by_values(r)) add({{r}, {*alike}, MatchMethod::value});
    }
    return std::move(result_);
  }

 private:
  struct SameShape {
    std::vector<size_t> reference;
    std::vector<size_t> candidate;
  };

  void add(LayerPair pair) {
    pair.axes = evidence_.axes(pair.reference.back(), pair.candidate.back());
    for (const size_t r : pair.reference) result_.of_reference[r] = result_.pairs.size();
    for (const size_t c : pair.candidate) result_.of_candidate[c] = result_.pairs.size();
    result_.pairs.push_back(std::move(pair));
  }

  const SameShape& shaped_like(size_t r) const {
    return by_shape_.at(reference_model_.probe_of(r).essential_shape());
  }

  /// The first with the highest score.
  template <typename Score>
  static size_t best(const std::vector<size_t>& layers, Score score) {
    return layers.size() == 1 ? layers[0] : *std::ranges::max_element(layers, {}, score);
  }

  /// The same operator on the same paired operands. Among several, the most alike, if it has no
  /// better counterpart itself.
  std::optional<size_t> by_structure(size_t r) {
    const std::vector<std::optional<size_t>> sources = reference_.sources(r);
    const auto paired = std::ranges::find_if(sources, [](auto pair) { return pair.has_value(); });
    if (paired == sources.end() && !sources.empty()) return std::nullopt;

    SameShape near = sources.empty() ? shaped_like(r) : SameShape();
    if (!sources.empty()) {
      const LayerPair& feeder = result_.pairs[**paired];
      near = {reference_.fed_by(feeder.reference.back()),
              candidate_.fed_by(feeder.candidate.back())};
    }
    const auto fits = [&](size_t a, size_t b) {
      return reference_.is_free(a) && candidate_.is_free(b) && evidence_.same_kind(a, b) &&
             evidence_.comparable(a, b) && reference_.sources(a) == candidate_.sources(b);
    };
    std::erase_if(near.candidate, [&](size_t c) { return !fits(r, c); });
    if (near.candidate.empty()) return std::nullopt;
    const size_t c = best(near.candidate, [&](size_t each) { return placed_score(r, each); });

    std::erase_if(near.reference, [&](size_t rival) { return rival <= r || !fits(rival, c); });
    near.reference.insert(near.reference.begin(), r);
    const bool outdone =
        best(near.reference, [&](size_t each) { return placed_score(each, c); }) != r;
    if (outdone && near.reference.size() > near.candidate.size()) return std::nullopt;
    // Consecutive reshapes or rescalings all have the same source, so the values must agree too.
    if (!is_direct(reference_, r) || !is_direct(candidate_, c)) {
      if (is_incidental(reference_.layers[r]) && evidence_.values(r, c) < kAlike) return {};
    }
    return c;
  }

  static bool is_direct(const Walk& side, size_t layer) {
    return std::ranges::none_of(side.layers[layer].inputs, [&](size_t input) {
      return side.is_free(input) && side.source(input);
    });
  }

  double placed_score(size_t r, size_t c) {
    return evidence_.score(r, c) + (is_direct(reference_, r) ? 1 : 0) +
           (is_direct(candidate_, c) ? 1 : 0);
  }

  /// The free candidate layers of the same shape that come after the counterparts of its inputs.
  std::vector<size_t> possible(size_t r) const {
    size_t earliest = 0;
    for (const std::optional<size_t> pair : reference_.sources(r)) {
      if (pair) earliest = std::max(earliest, result_.pairs[*pair].candidate.back());
    }
    std::vector<size_t> layers;
    std::ranges::copy_if(shaped_like(r).candidate, std::back_inserter(layers), [&](size_t c) {
      return c >= earliest && candidate_.is_free(c) && !candidate_.layers[c].is_input() &&
             evidence_.comparable(r, c);
    });
    return layers;
  }

  /// A name alone is not enough: converters hand names on to other tensors.
  std::optional<size_t> by_name(size_t r) const {
    for (const size_t c : possible(r)) {
      if (evidence_.same_name(r, c) &&
          (evidence_.same_kind(r, c) || evidence_.values(r, c) > kPlausible)) {
        return c;
      }
    }
    return std::nullopt;
  }

  std::optional<size_t> by_weights(size_t r) {
    std::vector<size_t> layers = possible(r);
    std::erase_if(layers, [&](size_t c) {
      return !evidence_.same_kind(r, c) || !evidence_.same_weights(r, c);
    });
    if (layers.empty()) return std::nullopt;
    return best(layers, [&](size_t c) { return evidence_.values(r, c); });
  }

  /// Each must be the other's best, also among the layers that are paired already, because
  /// neighbours along a residual stream have similar values.
  std::optional<size_t> by_values(size_t r) const {
    const std::vector<size_t> layers = possible(r);
    if (layers.empty() || !reference_model_.probe_of(r).sketch.varies()) return std::nullopt;
    const size_t c = best(layers, [&](size_t each) { return evidence_.values(r, each); });
    const double alike = evidence_.values(r, c);
    const auto closer = [&](size_t rival) { return evidence_.values(rival, c) > alike; };
    if (alike < kAlike || std::ranges::any_of(shaped_like(r).reference, closer)) return {};
    return c;
  }

  /// Pairs `r` and `c`, with what is folded into them, unless the candidate's tensor is much
  /// closer to that of a later layer. A fused operator can have the type of the first of its parts.
  bool try_pair(size_t r, std::optional<size_t> c, MatchMethod method) {
    if (!c) return false;
    LayerPair pair{reference_.chain_from(r), candidate_.chain_from(*c), method};
    trim_chains(reference_.layers, candidate_.layers, evidence_, pair);

    const size_t last = pair.reference.back();
    const double alike = evidence_.values(last, pair.candidate.back());
    const std::vector<size_t>& rivals = shaped_like(last).reference;
    const auto later = std::ranges::subrange(std::ranges::upper_bound(rivals, last), rivals.end());
    const bool outdone =
        std::ranges::any_of(later | std::views::take(kLargestFusion), [&](size_t rival) {
          const double better = evidence_.values(rival, pair.candidate.back());
          return reference_.is_free(rival) && better > kAlike && 1 - better < (1 - alike) / 10;
        });
    if (!outdone) add(std::move(pair));
    return !outdone;
  }

  const ProbedModel& reference_model_;
  Evidence evidence_;
  Alignment result_;
  Walk reference_;
  Walk candidate_;
  std::map<Shape, SameShape> by_shape_;
};

}  // namespace

bool is_incidental(const Layer& layer) {
  return layer.inputs.size() == 1 &&
         (reshapes(layer.op_type()) || clamps(layer.op_type()) ||
          is_one_of(layer.op_type(), {"Transpose", "Pad", "Cast", "Mul", "Div"}));
}

Alignment align(const ProbedModel& reference, const ProbedModel& candidate,
                const std::vector<InputPair>& inputs) {
  return Aligner(reference, candidate).run(inputs);
}

}  // namespace quantscope::align
