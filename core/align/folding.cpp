// A layer y = W·x + b that is followed by z = s·y + t equals the one layer z = (s·W)·x + (s·b + t).
// That needs constant s and t, and a y that has no other reader and is no output. Each side's chain
// of such layers is shortened until both end in the same tensor: layers that both sides have are
// paired separately, and the probed values decide the rest.

#include "core/align/folding.h"

#include "core/graph/operators.h"

namespace quantscope::align {
namespace {

bool shifts(const Layer& layer) {
  return is_one_of(layer.op_type(), {"BatchNormalization", "Add", "Sub"});
}

/// A fused x · gate(x), or the product of one that is spelled out.
bool is_gated(const Layer& layer) {
  return is_one_of(layer.op_type(), {"HardSwish", "Gelu", "Mish", "Swish"}) ||
         (layer.op_type() == "Mul" && layer.inputs.size() == 2);
}

/// One side of a pair.
struct Chain {
  const std::vector<Layer>& layers;
  std::vector<size_t>& members;

  const Layer& at(size_t i) const { return layers[members[i]]; }

  bool has_a_factor() const {
    return std::ranges::any_of(
        members, [&](size_t layer) { return is_one_of(layers[layer].op_type(), {"Mul", "Div"}); });
  }

  /// Whether it ends in a Mul before a gated activation, which reads it twice if it is spelled out.
  bool ends_in_a_gates_factor() const {
    const Layer& last = layers[members.back()];
    return last.op_type() == "Mul" && !last.readers.empty() &&
           (last.readers.size() == 2 || is_gated(layers[last.readers[0]]));
  }

  /// A bias needs an operand to be folded into.
  bool can_hold_a_bias() const {
    return members.size() > 1 || at(0).constants.size() > 1 ||
           !multiplies_matrices(at(0).op_type());
  }
  void end_before_a_bias() {
    const auto is_bias = [&](size_t layer) { return shifts(layers[layer]); };
    members.erase(std::find_if(members.begin() + 1, members.end(), is_bias), members.end());
  }

  /// Takes in the activation that the other side's node names as its own, and ends there.
  void end_with_activation_of(Chain& other) {
    const auto* activation = other.at(0).head().find<std::string>("activation");
    if (!activation || at(0).head().find<std::string>("activation")) return;
    const Layer& last = layers[members.back()];
    if (last.readers.size() != 1 || layers[last.readers[0]].op_type() != *activation) return;
    members.push_back(last.readers[0]);
    other.members.resize(1);
  }
};

/// What only one side has may have been folded into the next layer instead. Then the values agree
/// sooner.
void end_where_values_agree(const Evidence& evidence, std::vector<size_t>& a,
                            std::vector<size_t>& b) {
  std::optional<double> best;
  std::pair<size_t, size_t> kept = {1, 1};
  for (size_t i = a.size(); i > 0; --i) {
    for (size_t j = b.size(); j > 0; --j) {
      if (!evidence.comparable(a[i - 1], b[j - 1])) continue;
      const double alike = evidence.values(a[i - 1], b[j - 1]);
      if (best && (alike < kAlike || 1 - alike >= (1 - *best) / 4)) continue;
      best = alike;
      kept = {i, j};
    }
  }
  a.resize(kept.first);
  b.resize(kept.second);
}

}  // namespace

std::optional<size_t> foldable_reader(const std::vector<Layer>& layers, size_t layer) {
  const Layer& writer = layers[layer];
  if (writer.is_output || writer.readers.size() != 1) return std::nullopt;
  const Layer& reader = layers[writer.readers[0]];
  const bool affine = shifts(reader) || is_one_of(reader.op_type(), {"Mul", "Div"});
  // A Gemm that stands for a MatMul gets its leading axes back from a Reshape.
  const bool folds = (affine && !reader.constants.empty()) || reader.op_type() == "Dropout" ||
                     (writer.op_type() == "Gemm" && reader.op_type() == "Reshape");
  return folds && reader.inputs.size() == 1 ? std::optional(writer.readers[0]) : std::nullopt;
}

void trim_chains(const std::vector<Layer>& reference, const std::vector<Layer>& candidate,
                 Evidence& evidence, LayerPair& pair) {
  std::vector<size_t>& a = pair.reference;
  std::vector<size_t>& b = pair.candidate;
  const auto both_go_on = [&] { return a.size() > 1 && b.size() > 1; };
  Chain first{reference, a};
  Chain second{candidate, b};
  // A factor that is folded into a product scales its bias too, which still looks alike.
  const bool folds_a_factor =
      multiplies_matrices(first.at(0).op_type()) && first.has_a_factor() && !second.has_a_factor();
  if (both_go_on() && !folds_a_factor && evidence.same_kind(a[1], b[1]) &&
      evidence.constants(a[1], b[1]) > kAlike) {
    a.resize(1);
    b.resize(1);
  }
  while (both_go_on() && evidence.same_kind(a.back(), b.back())) {
    a.pop_back();
    b.pop_back();
  }

  if (!second.can_hold_a_bias()) first.end_before_a_bias();
  if (!first.can_hold_a_bias()) second.end_before_a_bias();
  first.end_with_activation_of(second);
  second.end_with_activation_of(first);
  // Equalization puts factors around a gated activation, and keeps the names of what has gains.
  if (b.size() > 1 && multiplies_matrices(first.at(0).op_type()) && !first.has_a_factor() &&
      second.ends_in_a_gates_factor() && evidence.same_name(a.back(), b[b.size() - 2]))
    b.pop_back();
  const bool has_gains =
      a.size() == 1 && b.size() == 2 && second.at(1).op_type() == "Mul" &&
      (is_gated(first.at(0)) || first.at(0).op_type() == "Mul" || first.at(0).op_type() == "Div") &&
      evidence.same_name(a[0], b[1]);
  if (!has_gains) end_where_values_agree(evidence, a, b);
}

}  // namespace quantscope::align
