#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "core/dumps/open_dump.h"
#include "core/io/byte_order.h"
#include "core/tensor/convert.h"
#include "tests/core/dumps/fuzz_seed.h"
#include "tests/support/expectations.h"
#include "tests/support/memory_files.h"

namespace quantscope::dumps::dump_fixture {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

template <typename T>
std::string bytes_of(const std::vector<T>& values) {
  return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T)};
}

inline std::string floats(const std::vector<float>& values) { return bytes_of(values); }

/// A .npy file of float32 with one axis.
inline std::string npy(const std::vector<float>& values) {
  const std::string header = "{'descr': '<f4', 'fortran_order': False, 'shape': (" +
                             std::to_string(values.size()) + ",), }\n";
  std::string bytes = from_hex("934e554d50590100");
  append_little_endian(bytes, header.size(), 2);
  return bytes + header + floats(values);
}

inline std::vector<float> values(const DumpTensor& tensor) {
  return to_vector<float>(tensor.read());
}

/// One field of each element.
template <typename T, typename Field>
std::vector<Field> each(const std::vector<T>& elements, Field T::* field) {
  std::vector<Field> fields;
  for (const T& element : elements) fields.push_back(element.*field);
  return fields;
}

inline std::vector<std::string> names(const Dump& dump, size_t sample = 0) {
  return each(dump.samples.at(sample).tensors, &DumpTensor::name);
}

/// "path: reason"
inline std::vector<std::string> skipped(const Dump& dump) {
  std::vector<std::string> lines;
  for (const SkippedFile& file : dump.skipped) lines.push_back(file.path + ": " + file.reason);
  return lines;
}

inline DumpTensor tensor(const Dump& dump, std::string_view name, size_t sample = 0) {
  for (const DumpTensor& candidate : dump.samples.at(sample).tensors) {
    if (candidate.name == name) return candidate;
  }
  throw std::out_of_range("no tensor is called " + std::string(name));
}

class DumpTest : public testing::Test {
 protected:
  Dump open(const std::string& path = "d", const std::vector<std::string>& side_files = {}) const {
    keep_as_seed(files, path, side_files);
    return open_dump(files, path, side_files);
  }

  MemoryFiles files;
};

}  // namespace quantscope::dumps::dump_fixture
