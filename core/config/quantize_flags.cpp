#include "core/config/quantize_flags.h"

#include <array>
#include <bit>
#include <format>

#include "core/base/error.h"
#include "core/base/strings.h"
#include "core/config/idle_flags.h"
#include "core/targets/target_file.h"

namespace quantscope::config {
namespace {

/// Of `text` among the choices that the table gives an option.
size_t choice_index(std::string_view option, const std::string& text, std::string_view kind) {
  QuantizeRequest any;
  return option_named(options_of(any), option).choice_index(text, kind);
}

/// Whether it names a target other than the ONNX standard itself.
bool names_a_device(const QuantizeRequest& request) {
  return !request.target.empty() && request.target != targets::kStandardTarget;
}

/// Whether the model is likely to go to a chip's compiler. Those take int8, and want every tensor
/// quantized. ONNX Runtime's integer kernels for x86 take uint8.
bool is_for_a_chip(const QuantizeRequest& request) {
  return names_a_device(request) || !request.encodings_to_write.empty() ||
         !request.passes.empty() || !request.postprocess_passes.empty() || request.is_from_config ||
         request.symmetric || request.power_of_two;
}

ElementType parse_type(std::string_view option, const std::string& text) {
  if (text.empty()) return ElementType::int8;
  choice_index(option, text, "type for them");
  return element_type_named(text);
}

std::optional<calibrate::Method> parse_method(const std::string& text) {
  if (text.empty()) return std::nullopt;
  return static_cast<calibrate::Method>(choice_index("method", text, "method"));
}

std::optional<double> checked_percentile(std::optional<double> share) {
  if (share && !(*share >= 0.99 && *share <= 1)) {
    throw InputError("--max-percentile " + number_text(*share), "it is out of range",
                     "Give a fraction from 0.99 to 1, such as 0.9999");
  }
  return share;
}

std::optional<int> checked_precision(std::optional<int64_t> level) {
  if (!level) return std::nullopt;
  if ((*level < 0 || *level > kFloat16Level) && *level != kSimplifyOnlyLevel) {
    throw InputError(std::format("--precision-level {}", *level), "there is no such level",
                     "Use 0, 1 or 2 for static INT8, 3 for dynamic INT8, or 4 for FP16");
  }
  return static_cast<int>(*level);
}

quantize::Format format_at(int level) {
  using enum quantize::Format;
  if (level < kDynamicLevel) return static_integers;
  if (level == kDynamicLevel) return dynamic;
  return level == kFloat16Level ? float16 : float32;
}

quantize::FloatBudget float_budget_at(int level) {
  if (level == 1) return {.share_of_noise = 0.5, .one_in = 10};
  if (level == 2) return {.share_of_noise = 0.9, .one_in = 4};
  return {};
}

void parse_blocks(const QuantizeRequest& request, quantize::QuantizeSettings& settings) {
  settings.scheme.block_size = request.block_size.value_or(0);
  const bool wants_packed =
      request.block_form.empty() || choice_index("block-form", request.block_form, "form") == 0;
  settings.packs_blocks = wants_packed && request.weights_only && request.block_size;
  if (!request.accuracy_level.empty())
    settings.accuracy_level =
        choice_index("accuracy-level", request.accuracy_level, "level") == 0 ? 1 : 4;
  if (!request.block_size) return;
  const int64_t size = *request.block_size;
  const std::string flag = std::format("--block-size {}", size);
  if (request.per_tensor || request.power_of_two) {
    throw InputError(flag,
                     request.per_tensor ? "each block needs a scale of its own"
                                        : "the scales of blocks cannot be limited to powers of two",
                     request.per_tensor ? "Leave out --per-tensor" : "Leave out --power-of-two");
  }
  if (!request.encodings_to_write.empty() || names_a_device(request)) {
    throw InputError(flag, "no target or side file has blocks", "Leave out one or the other");
  }
  if (settings.packs_blocks &&
      (size < 16 || size > 256 || !std::has_single_bit(static_cast<uint64_t>(size)))) {
    throw InputError(flag, "MatMulNBits takes blocks of 16, 32, 64, 128 or 256",
                     "Give one of those, or add --block-form qdq");
  }
}

void choose_weights_only(const QuantizeRequest& request, quantize::QuantizeSettings& settings) {
  if (request.precision_level > 0) {
    throw InputError("--weights-only",
                     std::format("precision level {} is another kind of model",
                                 request.precision_level.value_or(0)),
                     "Leave out one or the other");
  }
  if (names_a_device(request)) {
    throw InputError("--weights-only", request.target + " needs quantized activations",
                     "Leave out one or the other");
  }
  settings.format = quantize::Format::weights_only;
  if (!request.head.empty())
    settings.head = static_cast<quantize::Head>(choice_index("head", request.head, "width"));
}

/// The target's scheme, as far as the flags do not narrow it.
quantize::Scheme scheme_on(const targets::Target& target, const QuantizeRequest& request,
                           const quantize::QuantizeSettings& settings) {
  if (settings.format != quantize::Format::static_integers) {
    throw InputError("--target " + request.target,
                     std::format("precision level {} makes no static scales for it",
                                 precision_level_of(settings.format)),
                     "Use level 0, 1 or 2, or leave it out");
  }
  const quantize::Scheme& wish = settings.scheme;
  const auto demand = [&](const char* flag, const std::string& given, ElementType type,
                          const targets::CodeRules& rules) {
    if (given.empty() || rules.has(type)) return;
    std::vector<std::string> names;
    for (const ElementType each : rules.types) names.emplace_back(name_of(each));
    throw InputError(std::format("{} {}", flag, given), target.name + " has no such type for them",
                     "It has " + join(names));
  };
  demand("--activations", request.activations, wish.activations.type, target.activations);
  demand("--weights", request.weights, wish.weights.type, target.weights);
  if (target.scales != targets::Derivation::kept &&
      ((request.power_of_two && !target.weights.power_of_two) ||
       (request.per_tensor && target.weights.granularity != targets::Granularity::tensor))) {
    throw InputError(request.power_of_two ? "--power-of-two" : "--per-tensor",
                     target.name + " finds the weights' scales by its own rule",
                     "Leave it out, or choose a target with that rule");
  }
  // That instruction takes unsigned inputs, and a runtime may leave others in float.
  const bool prefers_unsigned = target.arithmetic.saturates_pairs && request.activations.empty();
  quantize::Scheme scheme = quantize::scheme_for(
      target, prefers_unsigned ? ElementType::uint8 : wish.activations.type, wish.weights.type);
  scheme.activations.symmetric |= request.symmetric;
  scheme.activations.power_of_two |= request.power_of_two;
  scheme.weights.power_of_two |= request.power_of_two;
  scheme.per_tensor |= request.per_tensor;
  return scheme;
}

}  // namespace

int precision_level_of(quantize::Format format) {
  return std::array{0, kDynamicLevel, kDynamicLevel, kFloat16Level,
                    kSimplifyOnlyLevel}[static_cast<size_t>(format)];
}

QuantizeRequest with_defaults_named(QuantizeRequest request) {
  if (is_for_a_chip(request) || request.weights_only || !request.amend.empty() ||
      request.precision_level >= kDynamicLevel)
    return request;
  if (request.activations.empty()) request.activations = "uint8";
  if (request.coverage.empty()) request.coverage = "auto";
  return request;
}

quantize::Coverage coverage_of(const QuantizeRequest& request) {
  const std::string name = with_defaults_named(request).coverage;
  return name.empty() ? quantize::Coverage::all
                      : static_cast<quantize::Coverage>(choice_index("coverage", name, "coverage"));
}

quantize::QuantizeSettings parse_settings(const QuantizeRequest& request,
                                          const targets::Target* target, Remarks& remarks) {
  quantize::QuantizeSettings settings;
  const ElementType weights = parse_type("weights", request.weights);
  settings.scheme = {
      .activations = {parse_type("activations", with_defaults_named(request).activations),
                      request.symmetric, request.power_of_two},
      .weights = {weights, is_signed_integer(weights), request.power_of_two},
      .per_tensor = request.per_tensor};
  calibrate::RangeRule& ranges = settings.ranges;
  ranges.method = parse_method(request.method).value_or(ranges.method);
  ranges.percentile = checked_percentile(request.percentile).value_or(ranges.percentile);
  const int level = checked_precision(request.precision_level).value_or(0);
  settings.format = format_at(level);
  settings.float_budget = float_budget_at(level);
  settings.coverage = coverage_of(request);
  if (request.weights_only) choose_weights_only(request, settings);
  parse_blocks(request, settings);
  // The steps change weights and biases, which a side file does not carry to the float model.
  const int64_t finetune = request.finetune_level.value_or(
      request.encodings_to_write.empty() ? settings.finetune_level : 0);
  if (finetune < 0 || finetune > 3) {
    throw InputError(std::format("--finetune-level {}", finetune), "there is no such level",
                     "Use 0 to 3");
  }
  settings.finetune_level = static_cast<int>(finetune);
  for (const RegionRequest& region : request.regions) {
    const std::optional<int> own = checked_precision(region.precision_level);
    settings.regions.push_back(
        {.float_budget = own ? std::optional(float_budget_at(*own)) : std::nullopt,
         .method = parse_method(region.method),
         .percentile = checked_percentile(region.percentile)});
  }
  if (level > kDynamicLevel && !request.encodings_to_write.empty()) {
    throw InputError("--write-encodings", std::format("precision level {} makes none", level),
                     "Leave it out");
  }
  if (target) settings.scheme = scheme_on(*target, request, settings);
  warn_of_idle_flags(request, settings, remarks);
  return settings;
}

}  // namespace quantscope::config
