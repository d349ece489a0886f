#include "core/tensor/npy.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "core/tensor/convert.h"
#include "tests/support/expectations.h"

namespace quantscope {
namespace {

using testing::ElementsAre;

std::string npy(const std::string& descr, const std::string& shape, std::string_view hex,
                const std::string& fortran_order = "False", char version = 1) {
  const std::string header =
      "{'descr': " + descr + ", 'fortran_order': " + fortran_order + ", 'shape': " + shape + "}\n";
  return std::string("\x93NUMPY") + version + '\0' + static_cast<char>(header.size()) +
         std::string(version == 1 ? 1 : 3, '\0') + header + from_hex(hex);
}

Tensor read(std::string bytes) { return read_npy(*file_in_memory(std::move(bytes)), "x.npy"); }

TEST(Npy, WritesTheBytesOfNumpySave) {
  std::string expected = from_hex("934e554d505901007600") +
                         "{'descr': '<i2', 'fortran_order': False, 'shape': (2,), }";
  expected.resize(127, ' ');
  EXPECT_EQ(write_npy(Tensor::of<int16_t>({2}, {1, -2})), expected + from_hex("0a0100feff"));
}

TEST(Npy, ReadsEveryVersion) {
  for (const char version : {1, 2, 3}) {
    EXPECT_EQ(read(npy("'<f4'", "(2,)", "0000803f000020c0", "False", version)),
              Tensor::of<float>({2}, {1, -2.5}));
  }
}

TEST(Npy, ReadsEveryNumericType) {
  const std::vector<std::tuple<std::string, std::string, double>> cases = {
      {"'|b1'", "01", 1},
      {"'|i1'", "ff", -1},
      {"'|u1'", "ff", 255},
      {"'<i2'", "feff", -2},
      {"'>u2'", "0102", 258},
      {"'>i4'", "fffffffd", -3},
      {"'<u4'", "ffffffff", 4294967295},
      {"'<i8'", "0000000001000000", 4294967296},
      {"'>u8'", "0000000000000007", 7},
      {"'<f2'", "003e", 1.5},
      {"'>f4'", "3fc00000", 1.5},
      {"'>f8'", "3ff8000000000000", 1.5},
  };
  for (const auto& [descr, hex, value] : cases) {
    EXPECT_THAT(to_vector<double>(read(npy(descr, "()", hex))), ElementsAre(value)) << descr;
  }
  EXPECT_THAT(read(npy("'>c8'", "()", "3f80000040000000")).values<float>(), ElementsAre(1, 2));
}

TEST(Npy, ReadsFortranOrder) {
  EXPECT_EQ(read(npy("'|u1'", "(2L, 3L)", "010402050306", "True")),
            Tensor::of<uint8_t>({2, 3}, {1, 2, 3, 4, 5, 6}));
}

TEST(Npy, ReadsRowsAlone) {
  const auto file = file_in_memory(npy("'>i2'", "(3, 2)", "000100020003000400050006"));
  EXPECT_EQ(read_npy_rows(*file, read_npy_header(*file, "x.npy"), 1, 2),
            Tensor::of<int16_t>({2, 2}, {3, 4, 5, 6}));
}

TEST(Npy, KeepsScalarsAndEmptyArrays) {
  for (const Tensor& tensor : {Tensor::of<double>({}, {4}), Tensor::of<float>({0, 3}, {})}) {
    EXPECT_EQ(read(write_npy(tensor)), tensor);
  }
}

TEST(Npy, WidensTypesThatNumpyLacks) {
  EXPECT_EQ(read(write_npy(Tensor::from_bytes(ElementType::int4, {2}, from_hex("f7")))),
            Tensor::of<int8_t>({2}, {7, -1}));
  EXPECT_EQ(read(write_npy(Tensor::from_bytes(ElementType::bfloat16, {}, from_hex("c03f")))),
            Tensor::of<float>({}, {1.5}));
}

TEST(Npy, NamesWhatIsWrong) {
  EXPECT_REFUSED(read(""), "x.npy", "empty");
  EXPECT_REFUSED(read("1,2,3"), "not a NumPy array");
  EXPECT_REFUSED(read(npy("'|O'", "(1,)", "8004")), "pickled");
  EXPECT_REFUSED(read(npy("'<U3'", "()", "")), "'U3'");
  EXPECT_REFUSED(read(npy("[('a', '<f4')]", "()", "")), "structured");
  EXPECT_REFUSED(read(npy("'<f4'", "(2,)", "0000")), "takes 8 bytes, but it has 2");
  EXPECT_REFUSED(read(npy("'<f4'", "(-1,)", "")), "no valid shape");
  EXPECT_REFUSED(read(npy("'<f4'", "(4294967296, 4294967296)", "")), "no valid shape");
  EXPECT_REFUSED(read(npy("'<f4'", "()", "").substr(0, 20)), "cut short");
}

}  // namespace
}  // namespace quantscope
