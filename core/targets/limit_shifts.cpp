// XINT8's rules. A fix position p stands for the scale 2^−p, and a shift is a difference of them.
//
// For a product, shift_cut = input + weight − output, and shift_bias = input + weight − bias. A
// shift outside its limits moves one tensor's position by the excess. All scales must be powers of
// two.

#include <algorithm>
#include <cmath>
#include <format>

#include "core/targets/rules.h"
#include "core/targets/scales.h"
#include "core/targets/stand_ins.h"

namespace quantscope::targets {
namespace {

/// AMD's tool stops here too, whether or not the rules agree by then.
constexpr int kMostShiftRounds = 5;
constexpr Interval kHardSigmoidInput = {0, 15};
constexpr Interval kSwishShift = {0, 15};

/// The products to which AMD's tool applies its limits.
bool has_cut_rule(const Node& node) { return node.is("Conv") || node.is("Gemm"); }

class ShiftLimiter {
 public:
  explicit ShiftLimiter(EncodingChangeLog& change_log)
      : change_log_(change_log), limits_(change_log.target().shifts), index_(change_log.graph()) {}

  /// Returns whether it moved any position.
  bool run_once() {
    moved_ = false;
    for (const Layer& layer : change_log_.layers()) {
      if (!layer.is_quantized) continue;
      const Node& node = layer.head();
      if (node.is("Add") || node.is("Sub")) limit_add(layer);
      if (node.is("Mul")) limit_mul(layer);
      if (is_hardened_sigmoid(node) && change_log_.target().hardens_sigmoid)
        limit_hard_sigmoid(layer);
      if (has_cut_rule(node) && change_log_.graph().constant(layer.operands()[1])) {
        keep_within(limits_.cut, "shift_cut", sum_of(layer) - at(layer.tensor), layer.operands()[1],
                    1);
      }
    }
    return moved_;
  }

  void limit_biases() {
    for (const Layer& layer : change_log_.layers()) {
      const std::string& bias = layer.head().input(2);
      if (!limits_.bias || !layer.is_quantized || !change_log_.find(bias) ||
          !has_cut_rule(layer.head())) {
        continue;
      }
      const int cut = sum_of(layer) - at(layer.tensor);
      const int least =
          layer.nodes.back()->is("LeakyRelu") ? 0 : std::min(0, cut + limits_.bias->least);
      keep_within(Interval{least, std::max(least, limits_.bias->most)}, "shift_bias",
                  sum_of(layer) - at(bias), bias, -1);
    }
  }

 private:
  int at(const std::string& tensor) const { return position_of(scale_of(change_log_.at(tensor))); }
  int sum_of(const Layer& layer) const { return at(layer.operands()[0]) + at(layer.operands()[1]); }

  /// The shift grows by `sign` with the tensor's position.
  void keep_within(std::optional<Interval> limits, const char* name, int shift,
                   const std::string& tensor, int sign) {
    if (!limits || (shift >= limits->least && shift <= limits->most)) return;
    Encoding encoding = change_log_.at(tensor);
    for (float& scale : encoding.scales) {
      scale = std::ldexp(scale, sign * (shift - std::clamp(shift, limits->least, limits->most)));
    }
    change_log_.change(
        tensor, std::move(encoding),
        std::format("{} would be {}, outside {} to {}", name, shift, limits->least, limits->most));
    moved_ = true;
  }

  void limit_add(const Layer& layer) {
    const auto [coarse, fine] = std::ranges::minmax(
        layer.operands(), {}, [&](const std::string& name) { return at(name); });
    keep_within(limits_.add_read, "shift_read", at(fine) - at(coarse), fine, 1);
    if (layer.head().is("Sub")) return;
    keep_within(limits_.add_write, "shift_write", at(coarse) - at(layer.tensor), layer.tensor, -1);
  }

  void limit_mul(const Layer& layer) {
    keep_within(limits_.mul_write, "shift_write", sum_of(layer) - at(layer.tensor), layer.tensor,
                -1);
    for (const size_t side : {0, 1}) {
      const Node* gate = index_.producer(layer.operands()[side]);
      if (change_log_.target().hardens_sigmoid && gate && is_hardened_sigmoid(*gate) &&
          gate->input(0) == layer.operands()[1 - side]) {
        keep_within(kSwishShift, "shift_swish", sum_of(layer) - at(layer.tensor), layer.tensor, -1);
      }
    }
  }

  void limit_hard_sigmoid(const Layer& layer) {
    const std::string& input = layer.operands()[0];
    keep_within(kHardSigmoidInput, "the position of a HardSigmoid's input", at(input), input, 1);
    keep_within(Interval{7, 14 + at(input)}, "the position of a HardSigmoid's result",
                at(layer.tensor), layer.tensor, 1);
  }

  EncodingChangeLog& change_log_;
  const ShiftLimits& limits_;
  GraphIndex index_;
  bool moved_ = false;
};

}  // namespace

void limit_shifts(EncodingChangeLog& change_log) {
  if (!change_log.target().activations.power_of_two ||
      change_log.target().scales != Derivation::kept)
    return;
  ShiftLimiter limiter(change_log);
  for (int round = 0; round < kMostShiftRounds && limiter.run_once(); ++round)
    tie_scales(change_log);
}

void limit_bias_shifts(EncodingChangeLog& change_log) { ShiftLimiter(change_log).limit_biases(); }

}  // namespace quantscope::targets
