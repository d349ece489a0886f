#pragma once

#include <optional>
#include <vector>

#include "core/encodings/encoding.h"

namespace quantscope::dumps {

/// Recovers the signedness, scale and zero point of 8- or 16-bit codes from the values that they
/// were dequantized to.
class CodeTable {
 public:
  /// Of the bits as they are read: uint8 or uint16.
  explicit CodeTable(ElementType unsigned_type);

  /// As many of each.
  void add(const Tensor& codes, const Tensor& values);
  /// Whether more codes would tell nothing new.
  bool is_settled() const { return contradicts_ || (has_low_ && has_high_); }
  /// Whether all codes were the same, so that there is nothing to fit.
  bool is_constant() const { return distinct_ < 2 && !contradicts_; }
  /// Unsigned if both kinds fit. Nothing if neither does.
  std::optional<Encoding> fit() const;

 private:
  std::optional<Encoding> fit_as(ElementType type) const;

  ElementType type_;
  std::vector<std::optional<float>> values_;  ///< by the code's bits
  size_t distinct_ = 0;
  bool has_low_ = false;
  bool has_high_ = false;
  bool contradicts_ = false;
};

}  // namespace quantscope::dumps
