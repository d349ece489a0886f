#pragma once

#include <cstdint>

namespace quantscope::kernels {

/// What becomes of a tie.
enum class Rounding : uint8_t { half_even, half_up, half_away };

/// How the sum over a pool's window becomes its mean.
enum class Averaging : uint8_t {
  multiplier,  ///< 1 / count joins the ratio of the scales
  tflite,      ///< an integer division; for a whole channel, of the multiplier
  dpu,         ///< times a small fraction from a table
  tidl,        ///< times a whole number of 256ths or 4096ths
};

/// A figure that depends on whether a layer has 16-bit operands.
struct ByWidth {
  int narrow = 0;
  int wide = 0;

  int operator()(bool is_wide) const { return is_wide ? wide : narrow; }
};

/// How a chip computes on codes. The defaults are ONNX's.
struct Arithmetic {
  ByWidth accumulator_bits = {32, 64};
  /// Of the integer that, with a shift, stands for a ratio of scales: 1 leaves the shift alone, and
  /// 0 stands for a float32.
  int multiplier_bits = 0;
  ByWidth longest_shift = {62, 62};
  Rounding rounding = Rounding::half_even;
  /// After the multiplier, and again after the shift, as gemmlowp does.
  bool rounds_twice = false;
  /// Even so, a product with a constant matrix is rounded once.
  bool rounds_matrices_once = false;
  /// Where a float becomes a code.
  Rounding quantizer_rounding = Rounding::half_even;
  /// A product's output zero point joins the sum before it is rounded.
  bool folds_zero_point = true;
  /// The bits below the coarsest operand's step, in which an Add and a Concat work.
  ByWidth add_bits = {20, 15};
  ByWidth concat_bits = {20, 15};
  /// Whether operands get there by a multiplier and a shift, rather than by a whole factor.
  bool rescales_addends = true;
  Averaging averaging = Averaging::multiplier;
  /// If not 0, a LeakyRelu acts on the accumulator, with a slope of so many bits.
  int leaky_slope_bits = 0;
  /// Neighbouring products of uint8 and int8 are added in 16 bits, as by vpmaddubsw.
  bool saturates_pairs = false;
};

}  // namespace quantscope::kernels
