// What can be done to a quantized model, in the words of `quantize --remedy`.

#pragma once

#include <compare>
#include <cstdint>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "core/quantize/model_pair.h"

namespace quantscope::quantize {

/// In the order in which they take effect.
enum class EditKind : uint8_t {
  activation,    ///< puts back the reference's Relu or Clip
  equalization,  ///< rescales channels between layers
  ranges,        ///< of the activations, anew and by the least error
  min_max,       ///< likewise, from the least value to the greatest
  weights,       ///< rounds the reference's anew, with room for the bias
  per_channel,   ///< likewise, with a scale for each output channel
  eight_bits,    ///< likewise, in int8
  seven_bits,    ///< likewise, within ±64
  biases,        ///< corrects them for the weights' rounding
  rounding,      ///< chooses the weights' codes by the error of the layer's result
  wide,          ///< activations in 16 bits
  to_float,
  settling,  ///< takes the encodings that the target keeps
};

std::string_view name_of(EditKind kind);
/// Whether it is fitted to samples.
bool needs_data(EditKind kind);

struct PlanEdit {
  static constexpr size_t kEverywhere = SIZE_MAX;

  EditKind kind;
  size_t layer = kEverywhere;

  auto operator<=>(const PlanEdit&) const = default;
};

class QuantPlan : public std::set<PlanEdit> {
 public:
  using set::set;

  bool has(EditKind kind, size_t layer) const {
    return contains({kind}) || contains({kind, layer});
  }
  bool has_any(EditKind kind) const;
  void add(EditKind kind, std::span<const size_t> layers);

  friend QuantPlan operator+(QuantPlan a, const QuantPlan& b) {
    a.insert(b.begin(), b.end());
    return a;
  }
};

/// Each word is KIND, KIND=LAYER or KIND=OP_TYPE. Throws InputError.
QuantPlan parse_plan(std::span<const std::string> words, const ModelPair& models);
/// Throws InputError for a word of no known kind.
EditKind kind_in(const std::string& word);
/// The inverse, with an operator's name where all its layers are meant.
std::vector<std::string> words_for(const QuantPlan& plan, const ModelPair& models);

/// "choose the range of 'conv3' anew and correct the biases of all layers"
std::string describe(const QuantPlan& plan, const ModelPair& models);

}  // namespace quantscope::quantize
