#include "tests/core/samples/samples_fixture.h"

namespace quantscope {
namespace {

class FindingData : public SamplesFixture {
 protected:
  FindingData() {
    inputs = {input("x", {1, 1, 1, 1})};
    files.add("d/a.bmp", grey_dot(1));
    files.add("d/b c.BMP", grey_dot(2));
  }

  DataOptions with_list(std::string text) {
    files.add("d/list.txt", std::move(text));
    return {.data = {"d/list.txt"}};
  }
};

TEST_F(FindingData, AFolderIsReadInNaturalOrderAndSaysWhatItSkips) {
  for (const char* name : {"d/._a.bmp", "d/notes.txt", "d/mean.npy", "d/10.bmp", "d/9.bmp"}) {
    files.add(name, grey_dot(0));
  }
  EXPECT_THAT(names({.data = {"d"}}), ElementsAre("9.bmp", "10.bmp", "a.bmp", "b c.BMP"));
  EXPECT_THAT(notes({.data = {"d"}}), HasSubstr("Skipped in d: mean.npy, ._a.bmp, notes.txt."));
}

TEST_F(FindingData, AFolderWithoutSamplesGivesThoseOfItsSubfolders) {
  files.add("val/dog/1.bmp", grey_dot(0));
  files.add("val/cat/1.bmp", grey_dot(0));
  EXPECT_THAT(names({.data = {"val"}}), ElementsAre("cat/1.bmp", "dog/1.bmp"));
}

TEST_F(FindingData, AFolderFeedsTheInputOfItsName) {
  inputs = {input("ids", {1}), input("mask", {2})};
  files.add("data/mask/0.npy", write_npy(counting({2})));
  files.add("data/ids/0.npy", write_npy(counting({1})));
  EXPECT_EQ(open({.data = {"data/mask", "data/ids"}})->load(0).inputs.at("mask"), counting({2}));
}

TEST_F(FindingData, OnnxTestDataGoesToTheInputsByPosition) {
  inputs = {input("x", {1}), input("y", {2})};
  for (const std::string set : {"t/test_data_set_0/", "t/test_data_set_1/"}) {
    files.add(set + "input_0.pb", write_npy(counting({1})));
    files.add(set + "input_1.pb", write_npy(counting({2})));
    files.add(set + "output_0.pb", write_npy(counting({3})));
  }
  EXPECT_EQ(open({.data = {"t"}})->size(), 2);
  EXPECT_EQ(tensor({.data = {"t"}}, 1, "y"), counting({2}));
}

TEST_F(FindingData, UnnamedDataGoesWhereItPlainlyBelongs) {
  inputs = {input("scale", {1, 2}), input("x", {1, 1, 1, 1})};
  files.add("scale.npy", write_npy(counting({1, 2})));
  files.add("other.npy", write_npy(counting({1, 2})));
  EXPECT_THAT(values({.data = {"d", "scale.npy"}}, 1), ElementsAre(2));
  EXPECT_THAT(values({.data = {"d", "scale.npy"}}, 1, "scale"), ElementsAre(0, 1));
  EXPECT_THAT(values({.data = {"other.npy", "x=d"}}, 1, "scale"), ElementsAre(0, 1));
  EXPECT_REFUSED(open({.data = {"other.npy"}}), "--data INPUT=other.npy", "'scale', 'x'");
}

TEST_F(FindingData, AListKeepsItsOrderHoweverItIsWritten) {
  for (const char* text :
       {"b c.BMP\na.bmp", "file\r\n\"b c.BMP\"\r\n\r\n.\\a.bmp\r\n", "b c.BMP 7\na.bmp 8",
        "0,b c.BMP,cat\n1,a.bmp,dog", "d/b c.BMP\nd/a.bmp"}) {
    const DataOptions options = with_list(text);
    EXPECT_EQ(open(options)->size(), 2) << text;
    EXPECT_THAT(values(options, 0), ElementsAre(2)) << text;
    EXPECT_THAT(values(options, 1), ElementsAre(1)) << text;
  }
}

TEST_F(FindingData, AListHasAColumnForEachInput) {
  inputs.push_back(input("y", {1, 1, 1, 1}));
  for (const char* text :
       {"a.bmp \"b c.BMP\"", "a.bmp;b c.BMP", "y,x\nb c.BMP,a.bmp", "y:=b c.BMP\tx:=a.bmp"}) {
    EXPECT_THAT(values(with_list(text), 0, "x"), ElementsAre(1)) << text;
    EXPECT_THAT(values(with_list(text), 0, "y"), ElementsAre(2)) << text;
  }
  EXPECT_REFUSED(open(with_list("a.bmp,a.bmp\na.bmp,")), "line 2: names 1 file");
}

TEST_F(FindingData, ABadListNamesTheLine) {
  EXPECT_REFUSED(open(with_list("a.bmp\n\nmy cat.bmp")), "d/list.txt, line 3", "d/my cat.bmp");
  EXPECT_REFUSED(open(with_list("a.bmp\nb.mp4")), "line 2: 'b.mp4' is no JPEG");
  EXPECT_REFUSED(open(with_list("a.bmp a.bmp")), "names 2 files for 1 input");
  EXPECT_REFUSED(open(with_list("0.1,0.2")), "d/list.txt: names no JPEG");
}

TEST_F(FindingData, BadPathsAreNamed) {
  files.add("e/a.mp4", "");
  files.add("a.npy", write_npy(counting({1, 1, 1, 1})));
  EXPECT_REFUSED(open({.data = {"nowhere"}}), "nowhere: no such file or folder");
  EXPECT_REFUSED(open({.data = {"y=d"}}), "no input 'y'");
  EXPECT_REFUSED(open({.data = {"x="}}), "names no file");
  EXPECT_REFUSED(open({.data = {"e"}}), "e: the folder holds no samples, only a.mp4");
  EXPECT_REFUSED(open({.data = {"e/a.mp4"}}), ".mp4 files are not read");
  EXPECT_REFUSED(open({.data = {"d", "a.npy"}}), "a.npy", "already has data from d");
}

TEST_F(FindingData, APathMayHoldAnEqualsSign) {
  files.add("split=val/a.bmp", grey_dot(5));
  EXPECT_THAT(values({.data = {"split=val"}}), ElementsAre(5));
  EXPECT_THAT(values({.data = {"x=split=val"}}), ElementsAre(5));
}

}  // namespace
}  // namespace quantscope
