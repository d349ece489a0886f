#include "core/config/idle_flags.h"

#include <format>

#include "core/base/strings.h"
#include "core/config/quantize_flags.h"

namespace quantscope::config {

void warn_of_idle_flags(const QuantizeRequest& request, const quantize::QuantizeSettings& settings,
                        Remarks& remarks) {
  const int level = precision_level_of(settings.format);
  std::vector<std::string> idle;
  const auto up_to = [&](int highest_level, bool is_given, const char* flag) {
    if (is_given && level > highest_level) idle.emplace_back(flag);
  };
  up_to(2, !request.activations.empty(), "--activations");
  up_to(2, !request.coverage.empty(), "--coverage");
  up_to(2, request.block_size && !request.weights_only, "--block-size");
  up_to(2, request.symmetric, "--symmetric");
  up_to(2, !request.method.empty() && request.method != "auto", "--method");
  up_to(2, request.percentile.has_value(), "--max-percentile");
  up_to(2, request.finetune_level > 0 && !request.weights_only, "--finetune-level");
  up_to(2, !request.statistics.empty(), "--statistics");
  up_to(2, !request.regions.empty(), "custom_setting");
  up_to(kDynamicLevel, !request.weights.empty(), "--weights");
  up_to(kDynamicLevel, request.per_tensor, "--per-tensor");
  up_to(kDynamicLevel, request.power_of_two, "--power-of-two");
  up_to(kFloat16Level, !request.keep_float.empty(), "--keep-float");
  up_to(kFloat16Level, !request.truncate.empty(), "--truncate");
  if (!idle.empty()) {
    remarks.warnings.push_back(
        request.weights_only
            ? std::format("No effect with --weights-only: {}.", join(idle))
            : std::format("No effect at precision level {}: {}.", level, join(idle)));
  }
  if (!request.head.empty() && !request.weights_only)
    remarks.warnings.emplace_back("--head has no effect except with --weights-only.");
  if (!request.accuracy_level.empty() && !settings.packs_blocks) {
    remarks.warnings.emplace_back(
        "--accuracy-level has no effect except with --weights-only and packed blocks.");
  }
  if (!request.block_form.empty() && !(request.weights_only && request.block_size)) {
    remarks.warnings.emplace_back(
        "--block-form has no effect except with --weights-only and --block-size.");
  }

  const auto is_idle_in = [&](const quantize::Region& region) {
    return region.percentile &&
           region.method.value_or(settings.ranges.method) != calibrate::Method::percentile;
  };
  const bool any_percentile = settings.ranges.method == calibrate::Method::percentile ||
                              std::ranges::count(settings.regions, calibrate::Method::percentile,
                                                 &quantize::Region::method) > 0;
  if (level < kDynamicLevel && ((request.percentile && !any_percentile) ||
                                std::ranges::any_of(settings.regions, is_idle_in))) {
    remarks.warnings.emplace_back(
        "--max-percentile (max_percentile) has no effect except with the method percentile.");
  }
}

}  // namespace quantscope::config
