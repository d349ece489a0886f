// When a cause is suspected. A trial and a proof follow each suspicion, so a badly chosen threshold
// misses a cause or names another, but never invents a gain. They were set on planted faults.

#pragma once

#include <cstddef>

namespace quantscope::diagnose {

// Ranges

/// No calibration is off by this factor, so such a scale came from no range at all.
inline constexpr double kDegenerateFactor = 1e4;
/// Codes that reach this many times as far as the bulk of the values cost it more than 1.5 bits.
inline constexpr double kOutlierReach = 3;
/// With no more than this share of useful codes, more than one bit is lost.
inline constexpr double kMostUsefulCodes = 0.4;
/// A side of 0 is unused if the codes there reach this many times as far as the values.
inline constexpr double kUnusedSideFactor = 8;
/// Data of this many times the calibrated size is on another scale, and not only more varied.
inline constexpr double kOtherDataFactor = 4;
/// Percentile and entropy calibration clip every range by about the same share: the quartiles of
/// the shares lie within this factor, and their median is under that share.
inline constexpr double kAlikeClippingFactor = 4;
inline constexpr double kMostIntendedClipping = 0.03;

/// Many quantizers clip a little everywhere. One range is at fault by itself if it clips this many
/// times the median share, and has that share of all impact.
inline constexpr double kLoneClippingFactor = 10;
inline constexpr double kLoneClippingImpact = 0.75;

// Things of unlike size under one scale

/// Such a channel leaves the median channel under 5 of 8 bits.
inline constexpr float kOutlierChannelFactor = 10;
/// Such a token leaves the median token 4 of 8 bits.
inline constexpr float kOutlierTokenFactor = 16;
/// Fewer have no meaningful median.
inline constexpr size_t kFewestChannels = 4;
/// Between the operands of a Concat or Add. Those of ordinary residual sums differ by less.
inline constexpr double kUnlikeOperandFactor = 12;
/// Between the largest and the median channel, input or tap of a weight. It costs 4 bits.
inline constexpr float kUnevenWeightFactor = 16;
/// It costs 2 bits, which is suspected only where a trial can show whether they matter.
inline constexpr float kUnevenWeightFactorToTry = 4;

// float16

/// Rounding to float16 leaves 66 dB. A layer that leaves the outputs this much noise has lost more.
inline constexpr double kLostDigitsNoise = 1e-4;

// How the impact is spread

/// Fixing a layer with less than this share recovers under 6 dB.
inline constexpr double kDominantShare = 0.75;
/// Layers get more bits until they cover this share, which recovers up to 10 dB.
inline constexpr double kShareToCover = 0.9;
/// Tuning more weights than this takes minutes, and is left to `tune`.
inline constexpr size_t kMostWeightsToRound = 30'000'000;

}  // namespace quantscope::diagnose
