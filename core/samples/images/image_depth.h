#pragma once

#include <cstdint>
#include <string>

#include "core/samples/given_data.h"
#include "core/samples/images/image.h"
#include "core/samples/images/preprocessing.h"

namespace quantscope::inline samples {

/// What the levels of 16-bit images mean to one input. They count as they are stored, as a sensor's
/// do, unless the images are photos that fill 16 bits and all else speaks of 0..255: the mean and
/// deviation, the input's type, or 8-bit images beside them.
class ImageDepth {
 public:
  /// Looks at a few of the images. Throws InputError if they and `how` contradict each other.
  ImageDepth(const Files& files, const GivenData& data, ElementType type, const Preprocessing& how);

  /// Refuses an image that is on another scale than the rest, and narrows one that must be 8-bit.
  AnyImage checked(AnyImage image, const std::string& name) const;
  /// What a 16-bit level is divided by, ahead of the mean and deviation.
  uint16_t divisor() const { return is_scaled_ ? kLevelsPerByteLevel : 1; }
  /// "16-bit levels as stored"; empty for 8-bit images.
  std::string description() const;

 private:
  static constexpr uint16_t kLevelsPerByteLevel = 257;

  bool is_integer_;
  bool has_8_bit_ = false;
  bool is_scaled_ = true;
};

}  // namespace quantscope::inline samples
