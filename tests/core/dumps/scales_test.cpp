#include "tests/core/dumps/dump_fixture.h"

namespace quantscope::dumps::dump_fixture {
namespace {

using enum ElementType;
using testing::Pair;

class Scales : public DumpTest {
 protected:
  Scales() { files.add("top/d/x.bin", "\1\2"); }

  ByName<Encoding> from(const std::string& text) {
    files.add("side", text);
    return open("top/d", {"side"}).encodings;
  }
  static auto only_x(ElementType type, float scale, float zero_point) {
    return ElementsAre(Pair("x", Encoding{type, {scale}, {zero_point}}));
  }
};

TEST_F(Scales, Aimet04SettlesTheSignOfItsOffsetByTheMinimum) {
  for (const std::string offset : {"-114.0", "114"}) {
    EXPECT_THAT(from(R"({"activation_encodings": {"x": [{"bitwidth": 8, "is_symmetric": "False",
                         "min": -57, "max": 70.5, "scale": 0.5, "offset": )" +
                     offset + "}]}}"),
                only_x(uint8, 0.5, 114));
  }
}

TEST_F(Scales, Aimet05And1LeaveOutFloatsWeightsAndChannels) {
  EXPECT_THAT(from(R"({"version": "0.5.0", "activation_encodings": {
      "half": [{"dtype": "float", "bitwidth": 16}],
      "x": [{"dtype": "int", "bitwidth": 16, "scale": 2, "offset": -32768}]},
      "param_encodings": {"w": [{"dtype": "int", "bitwidth": 8, "scale": 1, "offset": -128}]}})"),
              only_x(uint16, 2, 32768));
  EXPECT_THAT(from(R"({"version": "1.0.0", "activation_encodings": [
      {"name": "half", "dtype": "FLOAT", "bw": 16, "enc_type": "PER_TENSOR"},
      {"name": "c", "dtype": "INT", "bw": 8, "enc_type": "PER_CHANNEL", "scale": [1, 2], "offset": [0, 0]},
      {"name": "x", "dtype": "INT", "bw": 8, "enc_type": "PER_TENSOR", "scale": [0.25], "offset": [-5]}]})"),
              only_x(uint8, 0.25, 5));
}

TEST_F(Scales, Aimet2HasTheSignOfOnnxAndScalesOfScales) {
  EXPECT_THAT(from(R"({"version": "2.0.0", "encodings": [
      {"name": "lpbq", "output_dtype": "int4", "per_block_int_scale": [[1, 2]],
       "per_channel_float_scale": [1], "axis": 1, "block_size": 16},
      {"name": "x", "output_dtype": "int8", "y_scale": 0.5, "y_zero_point": -5}]})"),
              only_x(int8, 0.5, -5));
  EXPECT_THAT(from(R"({"version": "2.1.0", "encodings": [{"name": "x", "output_dtype": "uint16",
      "y_scale": {"x": 7, "x_scale": 0.125, "x_zero_point": 1}}]})"),
              only_x(uint16, 0.75, 0));
}

TEST_F(Scales, TensorRtNamesEndAtTheLastColon) {
  EXPECT_THAT(from("\xEF\xBB\xBFTRT-8502-EntropyCalibration2\r\n(a b):0: 3e800000\r\ndead: 0\r\n"),
              ElementsAre(Pair("(a b):0", Encoding{int8, {0.25}, {0}})));
}

TEST_F(Scales, ADamagedFileIsAnErrorOnlyIfTheUserNamedIt) {
  const std::string cut = "TRT-8502-EntropyCalibration2\nx: 3e80";
  EXPECT_REFUSED(from(cut), "side: line 2 is not a name and eight hex digits");
  EXPECT_REFUSED(from(R"({"activation_encodings": {"x": [{"sca)"), "side: it is damaged",
                 "at line 1");
  files.add("top/d/calib.bin", cut);
  const Dump dump = open("top/d");
  EXPECT_THAT(names(dump), ElementsAre("x"));
  EXPECT_THAT(skipped(dump), ElementsAre(HasSubstr("calib.bin: line 2")));
}

TEST_F(Scales, OneNearbyServesCodesButNotFloats) {
  files.add("top/calib.cache", "TRT-8502-EntropyCalibration2\nx: 3e800000\n");
  EXPECT_THAT(open("top/d").encodings, only_x(int8, 0.25, 0));
  files.add("top/floats/x.npy", npy({1}));
  EXPECT_THAT(open("top/floats").encodings, IsEmpty());
  EXPECT_THAT(from("TRT-8502-EntropyCalibration2\nx: 3f000000\n"), only_x(int8, 0.5, 0));
}

}  // namespace
}  // namespace quantscope::dumps::dump_fixture
