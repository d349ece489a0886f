// What can be done to a quantized model, in the words of `quantize --remedy`.

#pragma once

#include <compare>
#include <cstdint>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "core/remedies/specimen.h"

namespace quantscope {

/// In the order in which they take effect.
enum class Treatment : uint8_t {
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

std::string_view name_of(Treatment treatment);
/// Whether it is fitted to samples.
bool needs_data(Treatment treatment);

struct Amendment {
  static constexpr size_t kEverywhere = SIZE_MAX;

  Treatment treatment;
  size_t site = kEverywhere;

  auto operator<=>(const Amendment&) const = default;
};

class Amendments : public std::set<Amendment> {
 public:
  using set::set;

  bool has(Treatment treatment, size_t site) const {
    return contains({treatment}) || contains({treatment, site});
  }
  bool has_any(Treatment treatment) const;
  void add(Treatment treatment, std::span<const size_t> sites);

  friend Amendments operator+(Amendments a, const Amendments& b) {
    a.insert(b.begin(), b.end());
    return a;
  }
};

/// Each word is KIND, KIND=LAYER or KIND=OP_TYPE. Throws InputError.
Amendments parse_amendments(std::span<const std::string> words, const Specimen& specimen);
/// Throws InputError for a word of no known kind.
Treatment treatment_in(const std::string& word);
/// The inverse, with an operator's name where all its layers are meant.
std::vector<std::string> words_for(const Amendments& amendments, const Specimen& specimen);

}  // namespace quantscope
