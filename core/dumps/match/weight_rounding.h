#pragma once

#include <array>
#include <random>
#include <string_view>

#include "core/dumps/match/stepped_model.h"

namespace quantscope::dumps {

/// The usual ways to round filters to 8 bits. A replay with the device's own way is exact.
enum class WeightRounding : uint8_t {
  none,
  per_channel,
  per_channel_128,
  per_tensor,
  asymmetric_per_channel,
  asymmetric_per_tensor,
  power_of_two,
};

inline constexpr std::array kWeightRoundings = {WeightRounding::none,
                                                WeightRounding::per_channel,
                                                WeightRounding::per_tensor,
                                                WeightRounding::per_channel_128,
                                                WeightRounding::power_of_two,
                                                WeightRounding::asymmetric_per_channel,
                                                WeightRounding::asymmetric_per_tensor};

/// "symmetric, per channel"
std::string_view describe(WeightRounding rounding);

/// Empty for `none`.
WeightEdit rounded_weights(WeightRounding rounding);

/// The values, each moved at random by as much as rounding would move it on a grid of so many
/// `steps` from 0 to the largest: of each index along `axis`, or of all.
Tensor with_rounding_noise(const Tensor& values, std::optional<size_t> axis, float steps,
                           std::mt19937& random);

}  // namespace quantscope::dumps
