// Small facts about encodings, that the rules share.

#pragma once

#include <string>

#include "core/targets/target.h"

namespace quantscope::targets {

/// Scales that differ by less have only been through other float arithmetic.
inline constexpr double kSameScale = 2e-5;

inline double scale_of(const Encoding& encoding, size_t channel = 0) {
  return encoding.scales[encoding.per_tensor() ? 0 : channel];
}
inline Encoding symmetric_encoding(ElementType type, double scale) {
  return {type, {static_cast<float>(scale)}, {0}};
}

/// The same values as codes of the other sign, or of more bits.
Encoding retyped(Encoding encoding, ElementType type);
/// The same range, with codes of the same sign.
Encoding in_16_bits(Encoding encoding);
/// Whether both have the same codes for the same values, signs aside.
bool is_equivalent(const Encoding& a, const Encoding& b);
/// Of a tensor's values, or of all that an encoding reaches. With 0 in it.
Range bounds_of(const Tensor& values);
Range bounds_of(const Encoding& encoding);
double magnitude_of(Range range);
/// As `encoding_for`, but a power of two need only bring every value within half a step.
Encoding covering(Range range, const Grid& grid);

/// Of a power of two: scale = 2^−position.
int position_of(double scale);
/// The logarithm of a ratio of scales, rounded one way unless it is all but whole.
int floor_log2(double ratio);
int ceil_log2(double ratio);

/// "182.9", or "31.2 to 950.4" for several.
std::string scales_text(const Encoding& encoding, Notation notation);

}  // namespace quantscope::targets
