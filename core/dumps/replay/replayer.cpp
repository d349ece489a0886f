// While elements remain unexplained, a replay gets these allowances in turn: the device's rule for
// rounding weights; the spread under random rounding noise, in the weights and in tensors without a
// file; an uncertain zero point; an uncertain scale. A spread is the root mean square difference
// from a few noisy replays.
//
// The device's tensor must have the replay's shape.

#include "core/dumps/replay/replayer.h"

#include <cmath>

#include "core/dumps/match/code_fit.h"
#include "core/graph/operators.h"
#include "core/tensor/convert.h"
#include "core/tensor/layout.h"

namespace quantscope::dumps {
namespace {

constexpr int kNoisyReplays = 8;
/// From 0 to a tensor's largest value.
constexpr float kStepsOf8Bits = 127;
constexpr float kStepsOfFloat16 = 1023;
/// Within one layer the noise is known well. Over many, a device's ranges and clipping add to it.
constexpr size_t kStepsOfOneLayer = 3;

bool is_settled(const Deviation& deviation) {
  constexpr size_t kOneIn = 2000;
  return !deviation.is_gross() && deviation.unexplained() * kOneIn <= deviation.replayed().size();
}

bool is_like(const Tensor& values, const Tensor& device) {
  return is_numeric(values.type()) && values.shape() == device.shape();
}

void add_distance(std::span<const float> moved, const Tensor& replayed,
                  std::vector<float>& spread) {
  const std::span<const float> base = replayed.values<float>();
  for (size_t i = 0; i < moved.size(); ++i) spread[i] += std::abs(moved[i] - base[i]);
}

}  // namespace

struct Replayer::Case {
  size_t step;
  const ReplayContext& context;
  const Tensor& device;
  const ValueGrid& grid;
  const ChannelGains& gains;
  std::optional<size_t> channel_axis;
  WeightRounding rounding = WeightRounding::none;
};

Deviation Replayer::deviation(size_t step, const ReplayContext& context, const Tensor& replayed,
                              const Tensor& device, const ValueGrid& grid,
                              const ChannelGains& gains, std::optional<size_t> channel_axis) {
  const Tensor floats = gains.to_device(device);
  Deviation found(gains.to_device(replayed), floats, grid);
  if (is_settled(found)) return found;

  Case it{step, context, floats, grid, gains, channel_axis};
  Walk walk(model_, context.inputs, {step}, context.known);
  const std::vector<size_t> route = walk.route();
  const bool has_filters =
      std::ranges::any_of(route, [&](size_t each) { return model_[each].has_filters(); });
  const bool has_weights =
      std::ranges::any_of(route, [&](size_t each) { return !model_[each].weights.empty(); });
  const auto is_unseen = [&](size_t each) { return rounds_unseen(it, each); };
  const bool has_unseen =
      std::ranges::any_of(route, is_unseen) || std::ranges::any_of(walk.sources(), is_unseen);
  if (has_filters) {
    if (!rounding_of_.contains(step)) rounding_of_[step] = find_rounding(it, found.misfit());
    it.rounding = rounding_of_[step];
  }
  if (it.rounding != WeightRounding::none) {
    const Tensor values = walk.finish(rounded_weights(it.rounding));
    if (is_like(values, floats)) found = {gains.to_device(values), floats, grid};
  }

  const double most = route.size() <= kStepsOfOneLayer ? 1.5 : 4;
  const auto allow = [&](bool applies, Noise noise, double least) {
    if (applies && !is_settled(found))
      found.allow(spread_under(it, noise, found.replayed()), least, most);
  };
  // A weight's error is the same all over its channel, so a few channels underestimate the noise.
  const bool has_planes =
      channel_axis && floats.size() > static_cast<size_t>(floats.shape()[*channel_axis]);
  allow(has_weights, Noise::weights, has_planes ? 0.7 : 0);
  allow(has_unseen, Noise::weights_and_tensors, 0);
  allow(has_filters && it.rounding == WeightRounding::none, Noise::coarse_weights_and_tensors, 0);
  // A device that truncates leaves two zero points equally likely.
  if (!is_settled(found)) found.allow(spread_of_zero_points(it, found.replayed()), 0, 0.25);
  if (!is_settled(found)) allow_for_scales(it, found);
  return found;
}

WeightRounding Replayer::find_rounding(const Case& it, double misfit_as_they_are) const {
  // A rule that is not the device's adds as much error again, rather than taking some away.
  double least = 0.85 * misfit_as_they_are;
  WeightRounding best = WeightRounding::none;
  for (const WeightRounding rounding : std::span(kWeightRoundings).subspan(1)) {
    const Tensor values = Walk(model_, it.context.inputs, {it.step}, it.context.known)
                              .finish(rounded_weights(rounding));
    if (!is_like(values, it.device)) continue;
    const double misfit = Deviation(it.gains.to_device(values), it.device, it.grid).misfit();
    if (misfit >= least) continue;
    least = misfit;
    best = rounding;
  }
  return best;
}

bool Replayer::rounds_unseen(const Case& it, size_t step) const {
  if (step == it.step) return false;
  if (it.context.known.has(step)) return is_quantized_ && !it.context.is_exact(step);
  // Every device keeps a sum in its accumulator until it has been clamped.
  const std::vector<size_t>& readers = model_[step].readers;
  const bool is_fused = readers.size() == 1 && clamps(model_[readers[0]].op_type());
  return !is_fused && !model_[step].rearranges();
}

Tensor Replayer::noisy_replay(const Case& it, Noise noise) {
  const float steps = is_quantized_ ? kStepsOf8Bits : kStepsOfFloat16;
  const WeightEdit exact = rounded_weights(it.rounding);
  const WeightEdit edit = [&](const StepWeight& weight, const Tensor& values) {
    if (exact && weight.filter_axis) return exact(weight, values);
    const bool is_coarse = noise == Noise::coarse_weights_and_tensors;
    return with_rounding_noise(values, is_coarse ? std::nullopt : weight.filter_axis, steps,
                               random_);
  };
  const auto rounded = [&](size_t step, const Tensor& values) {
    const bool is_noisy =
        noise != Noise::weights && values.type() == ElementType::float32 && rounds_unseen(it, step);
    return is_noisy ? with_rounding_noise(values, {}, steps, random_) : values;
  };
  const Walk::Known known{it.context.known.has,
                          [&](size_t step) { return rounded(step, it.context.known.get(step)); }};
  Tensor values;
  for (Walk walk(model_, it.context.inputs, {it.step}, known); !walk.done(); walk.advance(values)) {
    values = rounded(walk.step(), walk.attempt(edit));
  }
  return values;
}

std::vector<float> Replayer::replay_with(const Case& it, std::span<const size_t> sources,
                                         double gain, double shift) const {
  const auto changed = [&](size_t step) {
    const Tensor values = it.context.known.get(step);
    if (std::ranges::count(sources, step) == 0) return values;
    return dequantize(values, one_scale(ElementType::int8, gain, -shift));
  };
  const Tensor values = Walk(model_, it.context.inputs, {it.step}, {it.context.known.has, changed})
                            .finish(rounded_weights(it.rounding));
  if (!is_like(values, it.device)) return {};
  return to_vector<float>(it.gains.to_device(values));
}

std::vector<float> Replayer::spread_of_zero_points(const Case& it, const Tensor& replayed) const {
  std::vector<float> spread(replayed.size());
  for (const size_t source :
       Walk(model_, it.context.inputs, {it.step}, it.context.known).sources()) {
    const double shift = it.context.uncertain_shift(source);
    if (shift != 0) add_distance(replay_with(it, {&source, 1}, 1, shift), replayed, spread);
  }
  return spread;
}

// A wrong scale moves every element, in proportion to how it depends on that scale. A fault in some
// elements leaves most of them unchanged, and so gets no allowance.
void Replayer::allow_for_scales(const Case& it, Deviation& found) {
  using enum ScaleEvidence;
  constexpr double kCodes = 4;
  constexpr float kOwnShare = 0.1F;
  constexpr double kSameOrder = 0.5;
  const ScaleEvidence own = it.context.scale_evidence(it.step);
  const bool is_weak = own == weak && !model_[it.step].readers.empty();
  std::vector<size_t> off_together;
  std::vector<size_t> off_alone;
  bool has_weak_source = false;
  for (const size_t source :
       Walk(model_, it.context.inputs, {it.step}, it.context.known).sources()) {
    const ScaleEvidence evidence = it.context.scale_evidence(source);
    if (evidence == inherited) off_together.push_back(source);
    if (evidence >= weak || is_weak) off_alone.push_back(source);
    has_weak_source |= evidence >= weak;
  }
  const Tensor& replayed = found.replayed();
  if ((off_together.empty() && off_alone.empty()) ||
      concordance(excerpt(replayed), excerpt(it.device)).untied < kSameOrder) {
    return;
  }

  std::vector<float> spread(replayed.size());
  const std::span<const float> base = replayed.values<float>();
  for (const float gain : {0.5F, 2.0F}) {
    if (off_together.empty()) break;
    std::vector<float> moved = replay_with(it, off_together, gain, 0);
    // If the step only passes the gain on, its own fitted scale has absorbed it already.
    for (size_t i = 0; own != overruled && i < moved.size(); ++i) {
      if (std::abs(moved[i] / gain - base[i]) < std::abs(moved[i] - base[i])) moved[i] /= gain;
    }
    add_distance(moved, replayed, spread);
  }
  for (const size_t source : off_alone) {
    add_distance(replay_with(it, {&source, 1}, 1.25, 0), replayed, spread);
    add_distance(replay_with(it, {&source, 1}, 1, kCodes * it.context.uncertain_shift(source)),
                 replayed, spread);
  }
  for (size_t i = 0; !off_alone.empty() && i < spread.size(); ++i)
    spread[i] += kOwnShare * std::abs(base[i]);
  const size_t before = found.unexplained();
  const bool looked_faulty = found.is_gross() || 200 * before > replayed.size();
  // Nearly all of a Softmax's elements stay at 0, so the typical element shows no error.
  const bool has_no_bulk = model_[it.step].op_type() == "Softmax" && !off_together.empty();
  const double least = has_no_bulk ? 0.5 : (has_weak_source ? 0.15 : 0);
  found.allow(spread, least, off_alone.empty() ? 1 : 4);
  if (looked_faulty && found.unexplained() < before) excused_.insert(it.step);
}

std::vector<float> Replayer::spread_under(const Case& it, Noise noise, const Tensor& replayed) {
  // The same noise whatever was replayed before.
  random_.seed(static_cast<uint32_t>(it.step));
  const std::span<const float> base = replayed.values<float>();
  std::vector<float> spread(base.size());
  for (int trial = 0; trial < kNoisyReplays; ++trial) {
    const Tensor values = noisy_replay(it, noise);
    if (!is_like(values, replayed)) continue;
    const Tensor floats = it.gains.to_device(values);
    const std::span<const float> noisy = floats.values<float>();
    for (size_t i = 0; i < spread.size(); ++i) {
      const float gap = noisy[i] - base[i];
      if (std::isfinite(gap)) spread[i] += gap * gap / kNoisyReplays;
    }
  }
  // A few noisy replays underestimate the spread of some elements, so use at least the channel's
  // mean.
  const auto layout = ChannelLayout::around(replayed.shape(), it.channel_axis);
  std::vector<double> sums(layout.channels);
  layout.for_each_run([&](size_t channel, size_t offset) {
    for (const float variance : std::span(spread).subspan(offset, layout.inner))
      sums[channel] += variance;
  });
  layout.for_each_run([&](size_t channel, size_t offset) {
    const auto mean =
        static_cast<float>(sums[channel] / static_cast<double>(layout.outer * layout.inner));
    for (float& each : std::span(spread).subspan(offset, layout.inner))
      each = std::sqrt(std::max(each, mean));
  });
  return spread;
}

std::pair<WeightRounding, size_t> Replayer::usual_rounding() const {
  std::map<WeightRounding, size_t> counts;
  for (const auto& [step, rounding] : rounding_of_) {
    if (rounding != WeightRounding::none) ++counts[rounding];
  }
  const auto most =
      std::ranges::max_element(counts, {}, [](const auto& each) { return each.second; });
  if (most == counts.end()) return {WeightRounding::none, 0};
  return *most;
}

}  // namespace quantscope::dumps
