#pragma once

#include <numeric>

#include "tests/core/dumps/dump_fixture.h"

// Synthetic operator dumps, put together from the field numbers of Huawei's schema.

namespace quantscope::dumps::dump_fixture {

inline std::string varint(uint64_t value) {
  std::string bytes;
  for (; value >= 0x80; value >>= 7) bytes += static_cast<char>(value | 0x80);
  return bytes + static_cast<char>(value);
}

/// As in proto3, a zero is left out.
inline std::string field(int number, uint64_t value) {
  return value == 0 ? "" : varint(number << 3) + varint(value);
}

inline std::string field(int number, const std::string& bytes) {
  return varint(number << 3 | 2) + varint(bytes.size()) + bytes;
}

inline std::string packed(const Shape& shape) {
  std::string sizes;
  for (const int64_t size : shape) sizes += varint(size);
  return field(1, sizes);
}

inline std::string unpacked(const Shape& shape) {
  std::string sizes;
  for (const int64_t size : shape) sizes += field(1, size);
  return sizes;
}

inline constexpr int kFloat32 = 1, kFloat16 = 2, kInt8 = 3;
inline constexpr int kNhwc = 1, kNd = 2, kNc1hwc0 = 3, kFractalZ = 4, kFractalNz = 29,
                     kNdc1hwc0 = 32;

struct Payload {
  Shape shape;
  std::string bytes;
  int type = kFloat32;
  int format = 0;
  Shape original_shape;
  std::string original_op;
};

inline Payload vector_of(const std::vector<float>& values) {
  return {{std::ssize(values)}, floats(values)};
}

/// Each element holds its own offset.
inline Payload offsets(const Shape& shape, int format, const Shape& original_shape) {
  std::vector<float> values(element_count(shape));
  std::iota(values.begin(), values.end(), 0.0F);
  return {shape, floats(values), kFloat32, format, original_shape};
}

inline std::string with_length(const std::string& header) {
  std::string bytes;
  append_little_endian(bytes, header.size(), 8);
  return bytes + header;
}

inline std::string op_dump(const std::vector<Payload>& inputs,
                           const std::vector<Payload>& outputs) {
  constexpr uint64_t kAddress = 0x1240c0013000;
  std::string header = field(1, "2.0") + field(2, 1700000000000000);
  for (const Payload& p : outputs) {
    header += field(3, field(1, p.type) + field(2, p.format) + field(3, packed(p.shape)) +
                           field(4, field(1, p.original_op)) + field(6, p.bytes.size()) +
                           field(7, packed(p.original_shape)) + field(9, kAddress));
  }
  for (const Payload& p : inputs) {
    header += field(4, field(1, p.type) + field(2, p.format) + field(3, unpacked(p.shape)) +
                           field(5, p.bytes.size()) + field(6, unpacked(p.original_shape)) +
                           field(8, kAddress));
  }
  std::string bytes = with_length(header);
  for (const Payload& p : inputs) bytes += p.bytes;
  for (const Payload& p : outputs) bytes += p.bytes;
  return bytes;
}

/// TYPE.OP.TASK.STREAM.TIME, so many microseconds into the run.
inline std::string op_file(const std::string& type_and_name, int time) {
  return type_and_name + ".7.2." + std::to_string(1700000000000000 + time);
}

}  // namespace quantscope::dumps::dump_fixture
