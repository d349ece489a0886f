#pragma once

#include <functional>
#include <map>
#include <optional>
#include <random>
#include <set>

#include "core/dumps/match/channel_gains.h"
#include "core/dumps/match/dump_alignment.h"
#include "core/dumps/match/walk.h"
#include "core/dumps/match/weight_rounding.h"
#include "core/dumps/replay/deviation.h"

namespace quantscope::dumps {

/// The values that the device had when it computed a step.
struct ReplayContext {
  const TensorMap& inputs;
  Walk::Known known;  ///< the steps that have files
  /// Whether a known step's file holds just what the device's next layer read. Plain floats in a
  /// quantized run do not.
  std::function<bool(size_t step)> is_exact;
  /// One code of a known step whose zero point is only fitted, and else 0.
  std::function<double(size_t step)> uncertain_shift;
  std::function<ScaleEvidence(size_t step)> scale_evidence;
};

/// Runs the reference's steps on a device's own values, and separates a fault from ordinary
/// rounding: of the result, of the weights, and of intermediate tensors that have no file.
class Replayer {
 public:
  /// `is_quantized` tells whether the device rounds to 8 bits, or to about float16.
  Replayer(const SteppedModel& model, bool is_quantized)
      : model_(model), is_quantized_(is_quantized) {}

  /// `replayed` is the step's value in the scene, with the weights as they are. `device` is
  /// without its `gains`, and `grid` is for the values with them.
  Deviation deviation(size_t step, const ReplayContext& context, const Tensor& replayed,
                      const Tensor& device, const ValueGrid& grid, const ChannelGains& gains,
                      std::optional<size_t> channel_axis);

  /// The most common rule among the steps that needed one, and how many steps follow it.
  std::pair<WeightRounding, size_t> usual_rounding() const;
  /// The steps that would fail their replay if their operands' fitted scales were taken as right.
  const std::set<size_t>& excused() const { return excused_; }

 private:
  enum class Noise : uint8_t { weights, weights_and_tensors, coarse_weights_and_tensors };
  struct Case;

  WeightRounding find_rounding(const Case& it, double misfit_as_they_are) const;
  bool rounds_unseen(const Case& it, size_t step) const;
  Tensor noisy_replay(const Case& it, Noise noise);
  /// With the sources' values shifted and then multiplied. Empty if the step fails on them.
  std::vector<float> replay_with(const Case& it, std::span<const size_t> sources, double gain,
                                 double shift) const;
  std::vector<float> spread_of_zero_points(const Case& it, const Tensor& replayed) const;
  void allow_for_scales(const Case& it, Deviation& found);
  std::vector<float> spread_under(const Case& it, Noise noise, const Tensor& replayed);

  const SteppedModel& model_;
  bool is_quantized_;
  std::map<size_t, WeightRounding> rounding_of_;  ///< for the steps at which it was looked for
  std::set<size_t> excused_;
  std::mt19937 random_;  // NOLINT(cert-msc51-cpp): runs must repeat
};

}  // namespace quantscope::dumps
