#pragma once

#include <cstdint>
#include <string>
#include <utility>

#include "core/samples/samples.h"

namespace quantscope::inline samples {

/// Makes the values of an input that no file feeds.
class Generator {
 public:
  /// Values that are valid for the input, as far as its type, name and use tell.
  static Generator guess(const InputSpec& input, const Shape& shape);
  static Generator constant(Tensor scalar, std::string description);

  bool is_random() const { return kind_ == Kind::random; }
  /// "ones", "random values from 0 to 255"
  const std::string& description() const { return description_; }

  /// What makes one tensor's random values differ from another's.
  struct Stream {
    uint64_t seed;
    size_t sample;
    size_t input;
  };
  /// The same on every platform.
  Tensor make(const Shape& shape, const Stream& stream) const;

 private:
  enum class Kind : uint8_t { constant, positions, random };

  Generator(Kind kind, ElementType type, std::string description)
      : kind_(kind), type_(type), description_(std::move(description)) {}

  static Generator random_integers(ElementType type, int64_t lowest, int64_t count);

  Kind kind_;
  ElementType type_;
  std::string description_;
  Tensor scalar_;       ///< of a constant
  int64_t lowest_ = 0;  ///< integers are among the `count_` from here on
  int64_t count_ = 0;   ///< 0 for floats
};

}  // namespace quantscope::inline samples
