// A plan says how to get from a ModelPair's given model to another. A scheme, a step of `quantize`,
// a remedy and a target's repair are all plans, and the sum of two plans is a plan.

#pragma once

#include <array>
#include <cstdint>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "core/quantize/model_pair.h"

namespace quantscope::quantize {

/// In the order in which they take effect, whatever the order in which they were asked for.
enum class EditKind : uint8_t {
  activation,
  equalization,
  ranges,
  min_max,
  weights,
  per_channel,
  eight_bits,
  seven_bits,
  balancing,
  biases,
  rounding,
  wide,
  to_float,
  last_rounding,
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
    {"activation", "put back the activation of {}"},
    {"equalize", "equalize the channels of {}", true},
    {"ranges", "calibrate {} anew", true},
    {"minmax", "calibrate {} by min/max", true},
    {"weights", "encode the weights of {} anew"},
    {"per-channel", "give the weights of {} a scale for each channel"},
    {"8-bit", "give the weights of {} 8 bits", false, true},
    {"7-bit", "keep the weights of {} within 7 bits"},
    {"balance", "balance the rounding errors in the kernels of {}"},
    {"biases", "correct the biases of {}", true},
    // Against the other weights' errors alone, so that it holds for activations of any width.
    {"round", "tune the rounding of {}", true},
    {"16-bit", "give the results of {} 16 bits", false, true},
    {"float", "keep {} in float", false, true},
    {"round-last", "tune the rounding of {} to the quantized activations", true},
    {"settle", "choose encodings that the target keeps"},
});

inline const EditTraits& traits_of(EditKind kind) { return kEditTraits[static_cast<size_t>(kind)]; }

struct PlanEdit {
  static constexpr size_t kEverywhere = SIZE_MAX;

  EditKind kind;
  size_t layer = kEverywhere;  ///< among those of the ModelPair

  auto operator<=>(const PlanEdit&) const = default;
};

class QuantPlan : public std::set<PlanEdit> {
 public:
  using set::set;

  bool has(EditKind kind, size_t layer) const {
    return contains({kind}) || contains({kind, layer});
  }
  bool has_any(EditKind kind) const;
  bool adds_cost() const;
  /// The edits whose kinds lie from `first` to `last`.
  QuantPlan part(EditKind first, EditKind last) const;
  void add(EditKind kind, std::span<const size_t> layers);

  friend QuantPlan operator+(QuantPlan a, const QuantPlan& b) {
    a.insert(b.begin(), b.end());
    return a;
  }
};

/// What gives the model of `pair_to_quantize` its first encodings.
QuantPlan plan_for(const Scheme& scheme);

/// Each word is KIND, KIND=LAYER or KIND=OP_TYPE. Throws InputError.
QuantPlan parse_plan(std::span<const std::string> words, const ModelPair& models);
/// Throws InputError for a word of no known kind.
EditKind kind_in(const std::string& word);
/// The inverse of `parse_plan`, with an operator's name where all its layers are meant.
std::vector<std::string> words_for(const QuantPlan& plan, const ModelPair& models);
/// "calibrate 'conv3' anew, and correct the biases of all layers"
std::string describe(const QuantPlan& plan, const ModelPair& models);

}  // namespace quantscope::quantize
