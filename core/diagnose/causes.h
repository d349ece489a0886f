// Each cause looks for its signature, and names the remedies that should then work. A suspicion
// without suspects is none. The rules go by figures and operators, never by names.

#pragma once

#include <array>
#include <string_view>

#include "core/diagnose/clues.h"

namespace quantscope {

Suspicion suspect_accumulator_saturation(const Clues& clues);
Suspicion suspect_backend_fault(const Clues& clues);
Suspicion suspect_bias_overflow(const Clues& clues);
Suspicion suspect_clipping(const Clues& clues);
Suspicion suspect_degenerate_range(const Clues& clues);
Suspicion suspect_diffuse_noise(const Clues& clues);
Suspicion suspect_dropped_activation(const Clues& clues);
Suspicion suspect_fp16_overflow(const Clues& clues);
Suspicion suspect_input_mismatch(const Clues& clues);
Suspicion suspect_mask_in_range(const Clues& clues);
Suspicion suspect_needs_more_bits(const Clues& clues);
Suspicion suspect_outlier_channels(const Clues& clues);
Suspicion suspect_outlier_range(const Clues& clues);
Suspicion suspect_sensitive_op(const Clues& clues);
Suspicion suspect_shared_scale(const Clues& clues);
Suspicion suspect_target_requantized(const Clues& clues);
Suspicion suspect_uneven_weights(const Clues& clues);
Suspicion suspect_wasted_range(const Clues& clues);
Suspicion suspect_weak_calibration(const Clues& clues);

struct Cause {
  std::string_view id;
  Suspicion (*suspect)(const Clues&);
  bool is_general = false;  ///< it goes by impact alone, and fits where nothing else does
};

inline constexpr std::string_view kInputMismatch = "input-mismatch";
inline constexpr std::string_view kBackendFault = "backend-fault";

/// The most specific first: where two explain the same loss, the earlier is reported.
inline constexpr auto kCauses = std::to_array<Cause>({
    {"accumulator-saturation", suspect_accumulator_saturation},
    {"target-requantized", suspect_target_requantized},
    {"mask-in-range", suspect_mask_in_range},
    {"fp16-overflow", suspect_fp16_overflow},
    {kInputMismatch, suspect_input_mismatch},
    {"degenerate-range", suspect_degenerate_range},
    {"dropped-activation", suspect_dropped_activation},
    {"bias-overflow", suspect_bias_overflow},
    {kBackendFault, suspect_backend_fault},
    {"weak-calibration", suspect_weak_calibration},
    {"clipping", suspect_clipping},
    {"wasted-range", suspect_wasted_range},
    {"outlier-range", suspect_outlier_range},
    {"uneven-weights", suspect_uneven_weights},
    {"outlier-channels", suspect_outlier_channels},
    {"shared-scale", suspect_shared_scale},
    {"sensitive-op", suspect_sensitive_op},
    {"diffuse-noise", suspect_diffuse_noise, true},
    {"needs-more-bits", suspect_needs_more_bits, true},
});

}  // namespace quantscope
