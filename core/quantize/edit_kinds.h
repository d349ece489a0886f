#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

namespace quantscope::quantize {

/// In the order in which they take effect, whatever the order in which they were asked for.
enum class EditKind : uint8_t {
  smoothing,
  gate_factors,
  activation,
  equalization,
  ranges,
  min_max,
  weights,
  per_channel,
  eight_bits,
  seven_bits,
  safe_pairs,
  small_blocks,
  balancing,
  biases,
  rounding,
  wide,
  float_inputs,
  to_float,
  last_rounding,
  last_biases,
  settling,
};

struct EditTraits {
  std::string_view name;    ///< for --remedy
  std::string_view phrase;  ///< with {} for the layers
  bool needs_data = false;
  bool adds_cost = false;  ///< the model gets larger or slower
};

/// In the order of EditKind.
inline constexpr auto kEditTraits = std::to_array<EditTraits>({
    {"smooth", "smooth the operands of {}", true},
    {"equalize-gates", "equalize the channels through the gated activations of {}", true},
    {"activation", "put back the activation of {}"},
    {"equalize", "equalize the channels of {}", true},
    {"ranges", "calibrate {} anew", true},
    {"minmax", "calibrate {} by min/max", true},
    {"weights", "encode the weights of {} anew"},
    {"per-channel", "give the weights of {} a scale for each channel"},
    {"8-bit", "give the weights of {} 8 bits", false, true},
    {"7-bit", "keep the weights of {} within 7 bits"},
    {"safe-pairs", "coarsen the weights of {} until their pairs cannot saturate"},
    {"small-blocks", "halve the blocks of the weights of {}", false, true},
    {"balance", "balance the rounding errors in the kernels of {}"},
    {"biases", "correct the biases of {}", true},
    // Against the other weights' errors alone, so that it holds for activations of any width.
    {"round", "tune the rounding of {}", true},
    {"16-bit", "give the results of {} 16 bits", false, true},
    {"accuracy-level", "set accuracy_level to 1 in {}, so that the input stays in float", false,
     true},
    {"float", "keep {} in float", false, true},
    {"round-last", "tune the rounding of {} to the quantized activations", true},
    {"biases-last", "correct the biases of {} in sequence, on the quantized activations", true},
    {"settle", "choose encodings that the target keeps"},
});

inline const EditTraits& traits_of(EditKind kind) { return kEditTraits[static_cast<size_t>(kind)]; }

/// "activation, equalize, ..."
std::string edit_names();

}  // namespace quantscope::quantize
