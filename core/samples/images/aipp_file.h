#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/base/files.h"
#include "core/samples/images/resize.h"

namespace quantscope::inline samples {

/// One `aipp_op` block of a static AIPP file: what an Ascend chip does to a frame before the model
/// sees it. The steps are listed in their order.
struct Aipp {
  enum class Format : uint8_t { yuv420sp, xrgb8888, rgb888, yuv400 };

  /// out = (matrix · (in − input_bias) >> 8) + output_bias
  struct ColourConversion {
    std::array<std::array<int, 3>, 3> matrix = {};
    std::array<int, 3> input_bias = {};
    std::array<int, 3> output_bias = {};
  };

  struct Padding {
    size_t left = 0;
    size_t right = 0;
    size_t top = 0;
    size_t bottom = 0;
    double value = 0;
  };

  std::string path;
  std::string input_name;  ///< if empty, `input_rank` tells the input
  size_t input_rank = 0;

  Format format = Format::rgb888;
  std::string format_name;
  ImageSize source;            ///< 0 where the file leaves it to the model
  std::optional<Window> crop;  ///< likewise its size
  bool swap = false;           ///< red with blue, or U with V
  std::optional<ColourConversion> conversion;
  std::array<double, 3> offset = {};
  std::array<double, 3> factor = {};
  Padding padding;

  /// Those that are set, but whose step is off.
  std::vector<std::string> idle_keys;
};

/// Throws InputError for dynamic AIPP, and for any key that is unknown or cannot be emulated.
std::vector<Aipp> read_aipp_file(const Files& files, const std::string& path);

}  // namespace quantscope::inline samples
