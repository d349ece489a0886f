#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <array>
#include <numeric>

#include "core/base/strings.h"
#include "core/io/byte_order.h"
#include "core/samples/samples.h"
#include "core/tensor/convert.h"
#include "core/tensor/npy.h"
#include "tests/support/expectations.h"
#include "tests/support/memory_files.h"

namespace quantscope {

using testing::ElementsAre;
using testing::HasSubstr;
using Rgb = std::array<uint8_t, 3>;

/// An uncompressed 24-bit BMP file of pixels that are given from the top left.
inline std::string bmp(size_t width, const std::vector<Rgb>& pixels) {
  const size_t height = pixels.size() / width;
  std::string bytes = from_hex("424d00000000000000003600000028000000");
  append_little_endian(bytes, width, 4);
  append_little_endian(bytes, -height, 4);
  bytes += from_hex("01001800") + std::string(24, '\0');
  for (size_t i = 0; i < pixels.size(); ++i) {
    bytes.append(pixels[i].rbegin(), pixels[i].rend());
    if ((i + 1) % width == 0) bytes.append(width % 4, '\0');
  }
  return bytes;
}

inline std::string grey_dot(uint8_t level) { return bmp(1, {{level, level, level}}); }

/// 0, 1, 2 and so on.
inline Tensor counting(const Shape& shape, ElementType type = ElementType::float32) {
  std::vector<float> values(element_count(shape));
  std::iota(values.begin(), values.end(), 0);
  return convert(Tensor::of(shape, values), type);
}

inline InputSpec input(std::string name, Shape shape, ElementType type = ElementType::float32) {
  return {.name = std::move(name), .type = type, .shape = std::move(shape)};
}

class SamplesFixture : public testing::Test {
 protected:
  /// Protobuf belongs to a later folder, so these tests keep npy bytes in their .pb files.
  std::unique_ptr<Samples> open(const DataOptions& options, std::string_view side = "reference") {
    return open_samples({files, read_npy, side}, inputs, options);
  }

  Tensor tensor(const DataOptions& options, size_t index = 0, const std::string& name = "x") {
    return open(options)->load(index).inputs.at(name);
  }
  std::vector<float> values(const DataOptions& options, size_t index = 0,
                            const std::string& name = "x") {
    return to_vector<float>(tensor(options, index, name));
  }

  std::vector<std::string> names(const DataOptions& options) {
    const std::unique_ptr<Samples> samples = open(options);
    std::vector<std::string> all(samples->size());
    for (size_t i = 0; i < all.size(); ++i) all[i] = samples->load(i).name;
    return all;
  }

  std::string notes(const DataOptions& options) { return join(open(options)->notes(), "\n"); }
  std::string warnings(const DataOptions& options) { return join(open(options)->warnings(), "\n"); }

  MemoryFiles files;
  std::vector<InputSpec> inputs;
};

}  // namespace quantscope
