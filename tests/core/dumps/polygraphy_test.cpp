#include "tests/core/dumps/dump_fixture.h"

namespace quantscope::dumps::dump_fixture {
namespace {

using Polygraphy = DumpTest;

// In base64: npy files of one uint8, and an npz file with a 9.
const std::string kOne =
    "k05VTVBZAQA6AHsnZGVzY3InOiAnfHUxJywgJ2ZvcnRyYW5fb3JkZXInOiBGYWxzZSwgJ3NoYXBlJzogKDEsKSwg"
    "fQoB";
const std::string kTwo =
    "k05VTVBZAQA6AHsnZGVzY3InOiAnfHUxJywgJ2ZvcnRyYW5fb3JkZXInOiBGYWxzZSwgJ3NoYXBlJzogKDEsKSwg"
    "fQoC";
const std::string kNineInNpz =
    "UEsDBC0AAAAIAAAAIQBJOn3O//////////8JABQAYXJyXzAubnB5AQAQAIEAAAAAAAAARQAAAAAAAACb7BfqGxDJ"
    "yFDGUK2eklqcXKRupaBeU2qorqOgnpZfVFKUmBefX5SSChJ3S8wpTgWKF2ckFqQC+RqGOpo6CrUKFAAuTgBQSwEC"
    "LQMtAAAACAAAACEASTp9zkUAAACBAAAACQAAAAAAAAAAAAAAgAEAAAAAYXJyXzAubnB5UEsFBgAAAAABAAEANwAA"
    "AIAAAAAAAA==";

std::string output(const std::string& name, const std::string& array) {
  return '"' + name + R"(": {"values": {"array": ")" + array + R"("}})";
}

/// With the same outputs in two iterations.
std::string runner(const std::string& name, const std::string& outputs) {
  const std::string result = R"({"outputs": {)" + outputs + R"(}, "runtime": null})";
  return "[\"" + name + "-runner-N0-05/17/24-09:30:00\", [" + result + ",\n" + result + "]]";
}

std::string results(const std::string& runners) { return "{\n  \"lst\": [" + runners + "]}"; }

TEST_F(Polygraphy, PassesOverOnnxRuntimeUnlessItIsNamed) {
  files.add("r.json",
            results(runner("onnxrt", output("y", kOne)) + "," + runner("trt", output("y", kTwo))));
  const Dump dump = open("r.json");
  EXPECT_EQ(dump.samples.size(), 2);
  EXPECT_THAT(values(tensor(dump, "y", 1)), ElementsAre(2));
  EXPECT_THAT(dump.notes, ElementsAre(HasSubstr("name it: r.json#onnxrt-runner-N0.")));
  EXPECT_TRUE(is_dump(files, "r.json#onnxrt"));
  EXPECT_THAT(values(tensor(open("r.json#onnxrt"), "y")), ElementsAre(1));
  EXPECT_REFUSED(open("r.json#tf"), "no runner's name in it starts with 'tf'", "#trt-runner-N0");
  files.add("x.npy", npy({1}));
  EXPECT_REFUSED(open("x.npy#trt"), "only Polygraphy's results have runners");
}

TEST_F(Polygraphy, ReadsTheFormsOfOldReleasesInOrder) {
  const std::string latin1 =
      R"(\u0093NUMPY\u0001\u0000:\u0000{'descr': '|u1', 'fortran_order': False, 'shape': (1,), }\n\u00ff)";
  files.add("r.json",
            results(runner("trt", output(R"(z \"[\\)", latin1) + "," + output("array", kNineInNpz) +
                                      R"(, "torch": {"values": {"tensor": "UEsD"}})")));
  const Dump dump = open("r.json");
  EXPECT_THAT(names(dump), ElementsAre("z \"[\\", "array"));
  EXPECT_THAT(values(dump.samples[0].tensors[0]), ElementsAre(255));
  EXPECT_THAT(values(tensor(dump, "array")), ElementsAre(9));
  EXPECT_THAT(skipped(dump), Contains(HasSubstr("r.json#torch: it is a pickled PyTorch tensor")));
}

TEST_F(Polygraphy, KeepsTheArraysBeforeACut) {
  const std::string whole = results(runner("trt", output("a", kOne) + "," + output("b", kTwo)));
  for (size_t size = whole.find(kOne) + kOne.size() + 1; size <= whole.find(kTwo) + kTwo.size();
       ++size) {
    files.add("r.json", whole.substr(0, size));
    const Dump dump = open("r.json");
    ASSERT_THAT(names(dump), ElementsAre("a")) << size;
    ASSERT_THAT(skipped(dump), ElementsAre(HasSubstr("r.json: it is cut short")));
  }
}

TEST_F(Polygraphy, TakesInputsOnlyForAsManyIterations) {
  files.add("d/r.json", results(runner("trt", output("y", kTwo))));
  const std::string feed = R"({"x": {"array": ")" + kOne + R"("}})";
  files.add("d/inputs.json", "[" + feed + "]");
  EXPECT_THAT(skipped(open("d/r.json")), ElementsAre(HasSubstr("of 1 iteration, not of 2")));
  files.add("feeds", "[" + feed + "," + feed + "]");
  const Dump dump = open("d/r.json", {"feeds"});
  EXPECT_THAT(names(dump, 1), ElementsAre("x", "y"));
  EXPECT_EQ(tensor(dump, "x").role, DumpRole::graph_input);

  const std::string whole = read_all(*files.open("d/r.json"));
  files.add("d/r.json", whole.substr(0, whole.rfind(kTwo)));
  const Dump cut = open("d/r.json", {"feeds"});
  EXPECT_EQ(cut.samples.size(), 1);
  EXPECT_THAT(names(cut), ElementsAre("x", "y"));
}

}  // namespace
}  // namespace quantscope::dumps::dump_fixture
