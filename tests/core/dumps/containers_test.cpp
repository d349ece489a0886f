#include "core/io/archives/zip.h"
#include "tests/core/dumps/dump_fixture.h"
#include "tests/support/archives.h"

namespace quantscope::dumps::dump_fixture {
namespace {

using Containers = DumpTest;

// numpy.savez_compressed: "a/b" is int8 [1, -2], and "c" is float32 [0.5].
const std::string kNpz = from_hex(
    "504b03042d000000080000002100f99bf312ffffffffffffffff07001400612f622e6e707901001000820000"
    "000000000046000000000000009bec17ea1b10c9c850c650ad9e925a9c5ca46ea5a05e9369a8aea3a09e965f"
    "54529498179f5f94920a12774bcc294e058a17672416a402f91a463a9a3a0ab50a14002ec67f00504b03042d"
    "0000000800000021001aaed448ffffffffffffffff05001400632e6e70790100100084000000000000004800"
    "0000000000009bec17ea1b10c9c850c650ad9e925a9c5ca46ea5a06e9366a2aea3a09e965f54529498179f5f"
    "94920a12774bcc294e058a17672416a402f91a863a9a3a0ab50a14002e0606067b00504b01022d032d000000"
    "080000002100f99bf3124600000082000000070000000000000000000000800100000000612f622e6e707950"
    "4b01022d032d0000000800000021001aaed448480000008400000005000000000000000000000080017f0000"
    "00632e6e7079504b0506000000000200020068000000fe0000000000");

std::string safetensors(const std::string& header, const std::string& data) {
  std::string bytes;
  append_little_endian(bytes, header.size(), 8);
  return bytes + header + data;
}

TEST_F(Containers, AnArchiveStandsForItsFolder) {
  const std::string tar = tar_member("./Result_0/x.raw", floats({1, 2})) +
                          tar_member("./Result_0/._x.raw", "litter") + kTarEnd;
  files.add("d.tar", tar);
  files.add("misnamed.bin", gzip(tar));
  files.add("d.zip", write_zip({{"Result_0\\x.raw", floats({1, 2})}, {"__MACOSX/x", "litter"}}));
  for (const std::string path : {"d.tar", "misnamed.bin", "d.zip"}) {
    EXPECT_TRUE(is_dump(files, path));
    const Dump dump = open(path);
    EXPECT_EQ(dump.format, "QNN or SNPE results");
    EXPECT_EQ(tensor(dump, "x").path, "x.raw");
    EXPECT_THAT(values(tensor(dump, "x")), ElementsAre(1, 2));
    EXPECT_THAT(skipped(dump), IsEmpty());
  }
}

TEST_F(Containers, ACutArchiveCostsItsLastFiles) {
  files.add("d.tar",
            (tar_member("a.npy", npy({1})) + tar_member("b.npy", npy({2}))).substr(0, 1550));
  const Dump dump = open("d.tar");
  EXPECT_THAT(names(dump), ElementsAre("a"));
  EXPECT_THAT(skipped(dump),
              ElementsAre("d.tar: the archive is damaged: it is cut short, so files may be missing",
                          "b.npy: the archive is damaged: this file is cut short"));
}

TEST_F(Containers, ReadsNpzAloneAndInAnArchive) {
  files.add("x.npz", kNpz);
  files.add("d.zip", write_zip({{"x.npz", kNpz}}));
  for (const std::string path : {"x.npz", "d.zip"}) {
    const Dump dump = open(path);
    EXPECT_EQ(dump.format, "npz file");
    EXPECT_EQ(tensor(dump, "a/b").path, "x.npz#a/b");
    EXPECT_EQ(tensor(dump, "a/b").type, ElementType::int8);
    EXPECT_THAT(values(tensor(dump, "a/b")), ElementsAre(1, -2));
    EXPECT_THAT(values(tensor(dump, "c")), ElementsAre(0.5));
  }
}

TEST_F(Containers, ACutNpzCostsItsLastArray) {
  files.add("x.npz", kNpz.substr(0, kNpz.find("PK\1\2") - 20));
  const Dump dump = open("x.npz");
  EXPECT_THAT(names(dump), ElementsAre("a/b"));
  EXPECT_THAT(skipped(dump), ElementsAre(HasSubstr("cut short"), HasSubstr("x.npz#c: ")));
}

TEST_F(Containers, NumberedFilesWithTheSameMembersAreSamples) {
  files.add("d/run_1.npz", kNpz);
  files.add("d/run_2.npz", kNpz);
  const Dump dump = open();
  EXPECT_THAT(each(dump.samples, &DumpSample::name), ElementsAre("run_1", "run_2"));
  EXPECT_EQ(tensor(dump, "c", 1).key, "c");
  EXPECT_EQ(tensor(dump, "c", 1).path, "run_2.npz#c");
}

TEST_F(Containers, ReadsSafetensorsAndSkipsItsBadEntries) {
  files.add("acts", safetensors(R"({"__metadata__": {"format": "pt"},
      "l10": {"dtype": "BF16", "shape": [1, 2], "data_offsets": [1, 5]},
      "l9": {"dtype": "I8", "shape": [], "data_offsets": [0, 1]},
      "cut": {"dtype": "F32", "shape": [1], "data_offsets": [5, 9]},
      "fp8": {"dtype": "F8_E4M3", "shape": [1], "data_offsets": [0, 1]},
      "odd": {"dtype": "U8", "shape": [3], "data_offsets": [0, 1]},
      "void": {}}  )",
                                from_hex("ff"
                                         "803f00c0"
                                         "00")));
  EXPECT_TRUE(is_dump(files, "acts"));
  const Dump dump = open("acts");
  EXPECT_THAT(names(dump), ElementsAre("l9", "l10"));
  EXPECT_THAT(values(tensor(dump, "l9")), ElementsAre(-1));
  EXPECT_THAT(values(tensor(dump, "l10")), ElementsAre(1, -2));
  EXPECT_EQ(tensor(dump, "l10").read().shape(), (Shape{1, 2}));
  EXPECT_THAT(skipped(dump), ElementsAre("acts#cut: the file ends before it does",
                                         "acts#fp8: its type, F8_E4M3, cannot be compared",
                                         "acts#odd: its offsets do not fit its shape, [3]",
                                         "acts#void: its entry in the header is damaged"));
}

TEST_F(Containers, ReadsOnnxTestDataByNumber) {
  // dims: 2, data_type: INT8, int32_data: [1, 2], and no name.
  const std::string codes = from_hex("080210032a020102");
  for (const std::string set : {"10", "2"}) {
    files.add("d/test_data_set_" + set + "/input_1.pb", codes);
    files.add("d/test_data_set_" + set + "/output_0.pb", codes + "\x42\x01y");
  }
  files.add("d/test_data_set_2/output_1.pb", codes.substr(0, 7));
  files.add("d/test_data_set_2/output_2.pb", from_hex("080110114a0138"));  // FLOAT8E4M3FN
  files.add("d/model.onnx", "\x08\x07");
  const Dump dump = open();
  EXPECT_THAT(each(dump.samples, &DumpSample::name),
              ElementsAre("test_data_set_2", "test_data_set_10"));
  EXPECT_EQ(tensor(dump, "").role, DumpRole::graph_input);
  EXPECT_EQ(tensor(dump, "").index, 1);
  EXPECT_EQ(tensor(dump, "y").role, DumpRole::graph_output);
  EXPECT_THAT(values(tensor(dump, "y")), ElementsAre(1, 2));
  EXPECT_THAT(skipped(dump), ElementsAre(HasSubstr("output_1.pb: it is not an ONNX TensorProto"),
                                         HasSubstr("cannot be compared")));
}

TEST_F(Containers, ModelsAreNoDumpsWhateverTheirNames) {
  for (const std::string path : {"m.onnx", "m.pb", "m.bin", "m"}) {
    files.add(path, "\x08\x07\x12\x07pytorch");
    EXPECT_FALSE(is_dump(files, path)) << path;
  }
  files.add("m.pt", kNpz);
  EXPECT_FALSE(is_dump(files, "m.pt"));
  EXPECT_FALSE(is_dump(files, "missing"));
  files.add("t.pb", from_hex("08ac0210014a00"));
  EXPECT_TRUE(is_dump(files, "t.pb"));
}

}  // namespace
}  // namespace quantscope::dumps::dump_fixture
