#include "core/targets/target_file.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <format>
#include <map>

#include "core/base/strings.h"
#include "core/graph/onnx/opset.h"
#include "core/io/config.h"
#include "core/io/text.h"

namespace quantscope::targets {
namespace {

using Keys = std::vector<std::string>;

const std::map<std::string, std::string>& builtin_texts() {
  static const std::map<std::string, std::string> kTexts = {
#include "builtin_targets.inc"
  };
  return kTexts;
}

Keys target_keys() {
  return {"name",
          "extends",
          "description",
          "options",
          "checked_against",
          "notation",
          "activations",
          "weights",
          "matrix_weights",
          "weight_rounding",
          "bias",
          "scales",
          "pins_outputs",
          "fuses_clamps",
          "hardens_sigmoid",
          "tied",
          "tie",
          "fixed_outputs",
          "shifts",
          "arithmetic",
          "static_shapes",
          "operators",
          "limits",
          "others",
          "wide_option",
          "alternatives",
          "inexact_in_16_bits",
          "codes_everywhere",
          "passes"};
}

/// Each of these leaves `value` as it is if the key is absent.
template <typename Enum>
void read_choice(const ConfigValue& from, const char* key, const Keys& names, Enum& value) {
  if (const auto given = from.choice(key, names)) {
    value = static_cast<Enum>(std::ranges::find(names, *given) - names.begin());
  }
}

void read_rounding(const ConfigValue& from, const char* key, kernels::Rounding& value) {
  read_choice(from, key, {"half-even", "half-up", "half-away"}, value);
}

void read_flag(const ConfigValue& from, const char* key, bool& value) {
  value = from.flag(key).value_or(value);
}

NameSet names_in(const ConfigValue& from, const char* key) {
  const Keys names = from.texts(key);
  static const Keys kOperators = standard_operators();
  for (const std::string& name : names) {
    if (std::ranges::count(kOperators, name) > 0 || name.find(':') != std::string::npos) continue;
    throw from.error(key, "ONNX has no operator '" + name + "'",
                     std::format("The nearest is '{}'; write another domain's as DOMAIN:{}",
                                 closest_word(name, kOperators), name));
  }
  NameSet operators;
  for (const std::string& name : names) operators.insert(name.substr(name.rfind(':') + 1));
  return operators;
}

/// One whole number, or a list of them.
std::vector<int64_t> integers_in(const ConfigValue& from, const char* key, Interval allowed) {
  const bool is_single = from.has(key) && from.at(key).is_number();
  std::vector<int64_t> integers;
  for (const double number :
       is_single ? std::vector{from.number(key).value()} : from.numbers(key)) {
    if (number != std::floor(number) || number < allowed.least || number > allowed.most) {
      throw from.error(
          key, std::format("{} is out of range", number),
          std::format("Give a whole number from {} to {}", allowed.least, allowed.most));
    }
    integers.push_back(static_cast<int64_t>(number));
  }
  return integers;
}

void read_by_width(const ConfigValue& from, const char* key, Interval allowed,
                   kernels::ByWidth& value) {
  if (!from.has(key)) return;
  const std::vector<int64_t> given = integers_in(from, key, allowed);
  if (given.empty() || given.size() > 2) {
    throw from.error(key, "it is not one number or two",
                     "Give one, or one for 8-bit layers and one for 16-bit");
  }
  value = {static_cast<int>(given.front()), static_cast<int>(given.back())};
}

int bits_in(const ConfigValue& from, const char* key, int most) {
  const int64_t bits = from.integer(key, 0).value_or(0);
  if (bits > most)
    throw from.error(key, std::format("{} is out of range", bits),
                     std::format("Give 0 to {}", most));
  return static_cast<int>(bits);
}

CodeRules read_codes(const ConfigValue& root, const char* key, const Keys& types, CodeRules rules) {
  const ConfigValue from = root.object(key, {"types", "symmetric", "granularity", "power_of_two"});
  if (from.has("types")) rules.types.clear();
  for (const std::string& name : from.texts("types")) {
    if (std::ranges::count(types, name) == 0) {
      throw from.error("types", "there is no type '" + name + "' for them", "Use " + join(types));
    }
    rules.types.push_back(element_type_named(name));
  }
  read_flag(from, "symmetric", rules.symmetric);
  read_flag(from, "power_of_two", rules.power_of_two);
  read_choice(from, "granularity", {"tensor", "channel", "block"}, rules.granularity);
  if (rules.symmetric && !rules.types.empty() &&
      std::ranges::none_of(rules.types, is_signed_integer)) {
    throw from.error("types", "symmetric codes need a signed type", "Add one, such as int8");
  }
  return rules;
}

ShiftLimits read_shifts(const ConfigValue& root) {
  const ConfigValue from =
      root.object("shifts", {"cut", "bias", "add_read", "add_write", "mul_write"});
  const auto interval = [&](const char* key) -> std::optional<Interval> {
    if (!from.has(key)) return std::nullopt;
    const std::vector<int64_t> ends = integers_in(from, key, {-64, 64});
    if (ends.size() != 2 || ends[0] > ends[1])
      throw from.error(key, "it is no interval", "Write it as [least, most]");
    return Interval{static_cast<int>(ends[0]), static_cast<int>(ends[1])};
  };
  return {interval("cut"), interval("bias"), interval("add_read"), interval("add_write"),
          interval("mul_write")};
}

kernels::Arithmetic read_arithmetic(const ConfigValue& root) {
  const ConfigValue from =
      root.object("arithmetic", {"accumulator_bits", "multiplier_bits", "longest_shift", "rounding",
                                 "rounds_twice", "rounds_matrices_once", "quantizer_rounding",
                                 "folds_zero_point", "add_bits", "concat_bits", "rescales_addends",
                                 "averaging", "leaky_slope_bits", "saturates_pairs"});
  kernels::Arithmetic to;
  read_by_width(from, "accumulator_bits", {8, 64}, to.accumulator_bits);
  to.multiplier_bits = bits_in(from, "multiplier_bits", 31);
  read_by_width(from, "longest_shift", {0, 62}, to.longest_shift);
  read_rounding(from, "rounding", to.rounding);
  read_flag(from, "rounds_twice", to.rounds_twice);
  read_flag(from, "rounds_matrices_once", to.rounds_matrices_once);
  read_rounding(from, "quantizer_rounding", to.quantizer_rounding);
  read_flag(from, "folds_zero_point", to.folds_zero_point);
  read_by_width(from, "add_bits", {1, 20}, to.add_bits);
  read_by_width(from, "concat_bits", {1, 20}, to.concat_bits);
  read_flag(from, "rescales_addends", to.rescales_addends);
  read_choice(from, "averaging", {"multiplier", "tflite", "dpu", "tidl"}, to.averaging);
  to.leaky_slope_bits = bits_in(from, "leaky_slope_bits", 16);
  read_flag(from, "saturates_pairs", to.saturates_pairs);
  if (to.rounds_twice && to.multiplier_bits != 31) {
    throw from.error("rounds_twice", "it is gemmlowp's way, which has a multiplier of 31 bits",
                     "Set it to false, or multiplier_bits to 31");
  }
  if (to.multiplier_bits == 0 &&
      (to.rounding != kernels::Rounding::half_even || to.leaky_slope_bits > 0)) {
    throw from.error(to.leaky_slope_bits > 0 ? "leaky_slope_bits" : "rounding",
                     "it has no effect on a float multiplier",
                     "Set multiplier_bits, such as to 31");
  }
  return to;
}

std::vector<FixedOutput> read_fixed_outputs(const ConfigValue& root) {
  std::vector<FixedOutput> list;
  for (const ConfigValue& from : root.objects("fixed_outputs", {"operators", "min", "max"})) {
    const Range range{from.number("min").value_or(0), from.number("max").value_or(0)};
    if (range.min > 0 || range.max <= 0)
      throw from.error("max", "the range must hold 0 and end above it", "Correct min and max");
    list.push_back({names_in(from, "operators"), range});
  }
  return list;
}

std::vector<NodeLimits> read_limits(const ConfigValue& root) {
  std::vector<NodeLimits> list;
  for (const ConfigValue& from :
       root.objects("limits", {"operators", "depthwise", "at_stride", "kernels", "strides",
                               "max_kernel", "max_stride", "max_dilation", "max_channels",
                               "max_plane", "equal_strides", "constant_weights"})) {
    const auto count = [&](const char* key) { return from.integer(key, 1).value_or(0); };
    if (from.texts("operators").empty())
      throw from.error("operators", "it is missing", "Say which operators the limits are for");
    list.push_back({names_in(from, "operators"), from.flag("depthwise"), count("at_stride"),
                    integers_in(from, "kernels", {1, INT32_MAX}),
                    integers_in(from, "strides", {1, INT32_MAX}), count("max_kernel"),
                    count("max_stride"), count("max_dilation"), count("max_channels"),
                    count("max_plane"), from.flag("equal_strides").value_or(false),
                    from.flag("constant_weights").value_or(false)});
  }
  return list;
}

/// Refuses combinations of settings that the rules cannot satisfy.
void check_consistency(const ConfigValue& root, const Target& target) {
  const bool all_powers = target.activations.power_of_two && target.weights.power_of_two &&
                          target.matrix_weights.power_of_two;
  const bool is_chain = target.scales == Derivation::shift_chain;
  const auto demand = [&](bool holds, const char* key, const char* cause, const char* next_step) {
    if (!holds) throw root.error(key, cause, next_step);
  };
  const ShiftLimits& shifts = target.shifts;
  demand(all_powers || !(shifts.cut || shifts.bias || shifts.add_read || shifts.add_write ||
                         shifts.mul_write),
         "shifts", "they are between scales that are powers of two",
         "Set power_of_two for activations and weights, or shifts to null");
  demand(all_powers || is_chain || target.arithmetic.multiplier_bits != 1, "arithmetic",
         "a shift alone cannot lead from any scale to any other",
         "Set power_of_two for activations and weights, or raise multiplier_bits");
  demand(is_chain || !target.pins_outputs, "pins_outputs",
         "it has no effect unless scales is shift-chain", "Set it to false");
  demand(!is_chain || (target.activations.symmetric && target.weights.symmetric &&
                       target.matrix_weights.symmetric &&
                       target.weights.granularity == Granularity::tensor &&
                       target.matrix_weights.granularity == Granularity::tensor),
         "scales", "a shift chain has symmetric codes, with one scale for each tensor",
         "Set those, or choose other scales");
  demand(target.scales != Derivation::from_ranges ||
             (target.arithmetic.multiplier_bits > 1 && !target.activations.power_of_two &&
              !target.weights.power_of_two),
         "scales", "from-ranges needs any scales and a multiplier of 2 bits or more",
         "Set those, or choose other scales");
}

/// All but its alternatives.
Target read_rules(const ConfigValue& root, const std::string& name) {
  Target target{.name = root.text("name").value_or(name),
                .description = root.text("description").value_or(""),
                .options = root.text("options").value_or(""),
                .checked_against = root.text("checked_against").value_or("")};
  read_choice(root, "notation", {"scale", "reciprocal", "position"}, target.notation);
  const Keys weight_types = {"int4", "uint4", "int8", "uint8", "int16"};
  target.activations = read_codes(root, "activations", {"int8", "uint8", "int16", "uint16"}, {});
  target.weights = read_codes(root, "weights", weight_types, {});
  target.matrix_weights = read_codes(root, "matrix_weights", weight_types, target.weights);
  read_rounding(root, "weight_rounding", target.weight_rounding);
  const ConfigValue bias = root.object("bias", {"scale", "bits"});
  if (bias.has("bits")) target.bias_scale = BiasScale::accumulator;
  read_choice(bias, "scale", {"given", "accumulator", "own", "float"}, target.bias_scale);
  read_by_width(bias, "bits", {2, 64}, target.bias_bits);
  read_choice(root, "scales", {"kept", "shift-chain", "from-ranges"}, target.scales);
  read_flag(root, "pins_outputs", target.pins_outputs);
  read_flag(root, "fuses_clamps", target.fuses_clamps);
  read_flag(root, "hardens_sigmoid", target.hardens_sigmoid);
  target.tied = names_in(root, "tied");
  read_choice(root, "tie", {"input", "widest"}, target.tie);
  target.fixed_outputs = read_fixed_outputs(root);
  target.shifts = read_shifts(root);
  target.arithmetic = read_arithmetic(root);
  read_flag(root, "inexact_in_16_bits", target.is_inexact_in_16_bits);
  read_flag(root, "codes_everywhere", target.needs_codes_everywhere);
  target.passes = root.texts("passes");
  read_flag(root, "static_shapes", target.static_shapes);
  target.operators = names_in(root, "operators");
  target.limits = read_limits(root);
  read_choice(root, "others", {"cpu", "rejected"}, target.rejects_others);
  target.wide_option = root.text("wide_option").value_or("");
  check_consistency(root, target);
  return target;
}

ConfigValue builtin_config(const std::string& name);

ConfigValue with_base(const ConfigValue& own) {
  const std::optional<std::string> base = own.choice("extends", builtin_target_names());
  return base ? own.over(builtin_config(*base)) : own;
}

ConfigValue builtin_config(const std::string& name) {
  return with_base(ConfigValue::parse(builtin_texts().at(name), name, target_keys()));
}

std::vector<Mode> read_alternatives(const ConfigValue& root, const std::string& name) {
  std::vector<Mode> modes;
  for (const ConfigValue& from :
       root.objects("alternatives", {"summary", "options", "caveat", "target", "changes"})) {
    const std::optional<std::string> other = from.choice("target", builtin_target_names());
    const ConfigValue config =
        from.object("changes", target_keys()).over(other ? builtin_config(*other) : root);
    auto target = std::make_shared<const Target>(read_rules(config, other.value_or(name)));
    modes.push_back({from.text("summary").value_or(target->description),
                     from.text("options").value_or(target->options),
                     from.text("caveat").value_or(""), std::move(target)});
  }
  return modes;
}

}  // namespace

std::vector<std::string> builtin_target_names() {
  std::vector<std::string> names;
  for (const auto& entry : builtin_texts()) names.push_back(entry.first);
  return names;
}

bool holds_target(const File& file, const std::string& path) {
  const std::string text = read_text(file, path);
  return std::ranges::any_of(std::array{"\"extends\"", "\"activations\"", "\"arithmetic\""},
                             [&](const char* key) { return text.find(key) != std::string::npos; });
}

Target load_target(const std::string& name_or_path, const Files& files) {
  if (builtin_texts().contains(name_or_path)) {
    const ConfigValue config = builtin_config(name_or_path);
    Target target = read_rules(config, name_or_path);
    target.alternatives = read_alternatives(config, name_or_path);
    return target;
  }
  if (name_or_path.find_first_of("./") == std::string::npos) {
    const Keys names = builtin_target_names();
    throw InputError("--target " + name_or_path, "there is no such target",
                     std::format("The nearest is '{}'. Use {}, or a JSON file",
                                 closest_word(name_or_path, names), join(names)));
  }
  const ConfigValue own = ConfigValue::parse(read_config(*files.open(name_or_path), name_or_path),
                                             name_or_path, target_keys());
  const ConfigValue config = with_base(own);
  Target target = read_rules(config, std::string(file_name(name_or_path)));
  // The description of the target that it extends may not hold for this one.
  target.description = own.text("description").value_or("");
  target.checked_against = own.text("checked_against").value_or("");
  if (own.has("alternatives")) target.alternatives = read_alternatives(config, target.name);
  return target;
}

}  // namespace quantscope::targets
