// Each cause looks for its signature, and names the remedies that should then work. A hypothesis
// without suspects is none. The rules go by figures and operators, never by names.

#pragma once

#include <array>
#include <string_view>

#include "core/diagnose/cause_context.h"

namespace quantscope::diagnose {

Hypothesis suspect_accumulator_saturation(const CauseContext& context);
Hypothesis suspect_backend_fault(const CauseContext& context);
Hypothesis suspect_bias_overflow(const CauseContext& context);
Hypothesis suspect_changed_constant(const CauseContext& context);
Hypothesis suspect_clipping(const CauseContext& context);
Hypothesis suspect_degenerate_range(const CauseContext& context);
Hypothesis suspect_diffuse_noise(const CauseContext& context);
Hypothesis suspect_dropped_activation(const CauseContext& context);
Hypothesis suspect_fp16_overflow(const CauseContext& context);
Hypothesis suspect_fp16_precision(const CauseContext& context);
Hypothesis suspect_input_mismatch(const CauseContext& context);
Hypothesis suspect_int8_inputs(const CauseContext& context);
Hypothesis suspect_mask_in_range(const CauseContext& context);
Hypothesis suspect_needs_more_bits(const CauseContext& context);
Hypothesis suspect_outlier_channels(const CauseContext& context);
Hypothesis suspect_outlier_range(const CauseContext& context);
Hypothesis suspect_per_tensor_weights(const CauseContext& context);
Hypothesis suspect_sensitive_op(const CauseContext& context);
Hypothesis suspect_shared_scale(const CauseContext& context);
Hypothesis suspect_target_requantized(const CauseContext& context);
Hypothesis suspect_token_outliers(const CauseContext& context);
Hypothesis suspect_uneven_weights(const CauseContext& context);
Hypothesis suspect_wasted_range(const CauseContext& context);
Hypothesis suspect_weak_calibration(const CauseContext& context);

enum class Scope : uint8_t {
  specific,
  general,  ///< it goes by impact alone, and fits where nothing specific does
  /// Likewise, but its remedy is free and is offered even if another general one does as well.
  alternative,
};

struct Cause {
  std::string_view id;
  Hypothesis (*suspect)(const CauseContext&);
  Scope scope = Scope::specific;
};

inline constexpr std::string_view kInputMismatch = "input-mismatch";
inline constexpr std::string_view kDifferentWeights = "different-weights";
inline constexpr std::string_view kBackendFault = "backend-fault";

/// The most specific first: where two explain the same loss, the earlier is reported.
inline constexpr auto kCauses = std::to_array<Cause>({
    {"accumulator-saturation", suspect_accumulator_saturation},
    {"target-requantized", suspect_target_requantized},
    {"mask-in-range", suspect_mask_in_range},
    {"fp16-overflow", suspect_fp16_overflow},
    {kDifferentWeights, suspect_changed_constant},
    {"fp16-precision", suspect_fp16_precision},
    {"int8-inputs", suspect_int8_inputs},
    {kInputMismatch, suspect_input_mismatch},
    {"degenerate-range", suspect_degenerate_range},
    {"dropped-activation", suspect_dropped_activation},
    {"bias-overflow", suspect_bias_overflow},
    {kBackendFault, suspect_backend_fault},
    {"weak-calibration", suspect_weak_calibration},
    {"clipping", suspect_clipping},
    {"wasted-range", suspect_wasted_range},
    {"token-outliers", suspect_token_outliers},
    {"outlier-range", suspect_outlier_range},
    {"uneven-weights", suspect_uneven_weights},
    {"outlier-channels", suspect_outlier_channels},
    {"shared-scale", suspect_shared_scale},
    {"sensitive-op", suspect_sensitive_op},
    {"diffuse-noise", suspect_diffuse_noise, Scope::general},
    {"uneven-weights", suspect_per_tensor_weights, Scope::alternative},
    {"needs-more-bits", suspect_needs_more_bits, Scope::general},
});

}  // namespace quantscope::diagnose
