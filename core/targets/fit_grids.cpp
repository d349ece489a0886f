// Keeps each encoding that the chip can hold, at most with the other sign. Any other becomes the
// finest allowed encoding that covers the tensor's range: a constant's values, or what the model's
// encoding reaches within the layer's clamp.

#include <algorithm>
#include <cmath>
#include <format>

#include "core/base/strings.h"
#include "core/targets/rules.h"
#include "core/targets/scales.h"

namespace quantscope::targets {
namespace {

bool is_power_of_two(float scale) {
  return std::abs(std::ldexp(scale, position_of(scale)) - 1) <= kSameScale;
}

bool is_centered(const Encoding& encoding) {
  return std::ranges::all_of(encoding.zero_points,
                             [](float zero_point) { return zero_point == 0; });
}

/// The encoding in the allowed type that changes it least.
Encoding in_allowed_type(const Encoding& encoding, const CodeRules& rules) {
  if (rules.has(encoding.type) && (!rules.symmetric || is_centered(encoding))) return encoding;
  const ElementType type = rules.grid_for(encoding.type).type;
  const ElementType unsigned_type = integer_type(false, bits_of(type));
  if (rules.symmetric && rules.has(unsigned_type) &&
      is_centered(retyped(encoding, unsigned_type))) {
    return retyped(encoding, unsigned_type);
  }
  return retyped(encoding, type);
}

/// Why the chip cannot hold the encoding. Empty if it can.
std::vector<std::string> objections_to(const Encoding& given, const Encoding& nearest,
                                       const CodeRules& rules) {
  std::vector<std::string> objections;
  if (bits_of(nearest.type) != bits_of(given.type)) {
    objections.push_back(
        std::format("codes have {} bits, not {}", bits_of(nearest.type), bits_of(given.type)));
  }
  if (given.block_size > 0 && rules.granularity != Granularity::block) {
    objections.emplace_back("there are no scales for blocks");
  } else if (!given.per_tensor() && rules.granularity == Granularity::tensor) {
    objections.emplace_back("all channels share one scale");
  }
  if (rules.symmetric && !is_centered(nearest)) objections.emplace_back("codes have no zero point");
  if (rules.power_of_two && !std::ranges::all_of(given.scales, is_power_of_two)) {
    objections.emplace_back("scales are powers of two");
  }
  return objections;
}

void fit(EncodingChangeLog& change_log, const std::string& tensor, const CodeRules& rules,
         std::optional<size_t> axis) {
  const Encoding given = change_log.at(tensor);
  Encoding nearest = in_allowed_type(given, rules);
  const std::vector<std::string> objections = objections_to(given, nearest, rules);
  const Tensor* constant = change_log.graph().constant(tensor);
  const bool only_widens =
      constant && objections.size() == 1 && bits_of(nearest.type) > bits_of(given.type);
  if (!objections.empty() && !only_widens) {
    Grid grid = rules.grid_for(given.type);
    grid.drops_sign = grid.drops_sign && !constant;
    const bool by_channel =
        constant && axis && !given.per_tensor() && rules.granularity != Granularity::tensor;
    nearest = by_channel ? encoding_for(*constant, axis, grid, false)
                         : covering(change_log.range_of(tensor), grid);
  }
  change_log.change(tensor, std::move(nearest), join(objections, ", and "));
}

const FixedOutput* fixed_output_of(const Target& target, const Layer& layer) {
  const auto found = std::ranges::find_if(target.fixed_outputs, [&](const FixedOutput& each) {
    return each.operators.contains(layer.head().op_type);
  });
  return found == target.fixed_outputs.end() ? nullptr : &*found;
}

/// The range's upper end is one step past the last code.
void fix_output(EncodingChangeLog& change_log, const Layer& layer, Range range) {
  const Grid grid = change_log.target().activations.grid_for(change_log.at(layer.tensor).type);
  const double top = range.max - (range.max - range.min) / (grid.steps() + 1);
  change_log.change(
      layer.tensor, covering({grid.symmetric && range.min < 0 ? -top : range.min, top}, grid),
      std::format("a {}'s codes span {} to {}", layer.head().op_type, range.min, range.max));
}

}  // namespace

void fit_grids(EncodingChangeLog& change_log) {
  const Target& target = change_log.target();
  for (const Layer& layer : change_log.layers()) {
    const FixedOutput* fixed = fixed_output_of(target, layer);
    if (fixed && change_log.find(layer.tensor)) fix_output(change_log, layer, fixed->range);
  }
  for (const std::string& tensor : change_log.tensors()) {
    const Layer* layer = change_log.weighted_by(tensor);
    if (!layer) {
      if (!change_log.is_bias(tensor)) fit(change_log, tensor, target.activations, std::nullopt);
    } else if (!layer->linear) {
      fit(change_log, tensor, target.weights_of(layer->head()), std::nullopt);
    } else if (target.scales == Derivation::kept || !layer->is_quantized) {
      fit(change_log, tensor, target.weights_of(layer->head()),
          layer->linear->matrix().output_axis());
    }
  }
}

bool is_wide(const EncodingChangeLog& change_log, const Layer& layer) {
  return std::ranges::any_of(layer.operands(), [&](const std::string& name) {
    return bits_of(change_log.at(name).type) > 8;
  });
}

bool has_fixed_output(const Target& target, const Layer& layer) {
  return fixed_output_of(target, layer) != nullptr;
}

ElementType widened_weight_type(const EncodingChangeLog& change_log, const Layer& layer) {
  const bool has_wide_tensor =
      is_wide(change_log, layer) || bits_of(change_log.at(layer.tensor).type) > 8;
  return change_log.target()
      .weights_of(layer.head())
      .grid_for(has_wide_tensor ? ElementType::int16 : ElementType::int8)
      .type;
}

}  // namespace quantscope::targets
