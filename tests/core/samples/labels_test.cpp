#include "tests/core/samples/samples_fixture.h"

namespace quantscope {
namespace {

class Labels : public SamplesFixture {
 protected:
  Labels() {
    inputs = {input("x", {1, 1, 1, 1})};
    for (const char* name : {"d/a.bmp", "d/b c.bmp", "d/d.bmp"}) files.add(name, grey_dot(0));
  }

  std::vector<int64_t> classes(std::string content, DataOptions options = {.data = {"d"}}) {
    if (options.labels.empty()) options.labels = "labels.txt";
    files.add(options.labels, std::move(content));
    const auto samples = open(options);
    std::vector<int64_t> all;
    for (size_t i = 0; i < samples->size(); ++i) {
      for (const int64_t label : samples->load(i).labels) all.push_back(label);
    }
    return all;
  }
};

TEST_F(Labels, AreReadAsPeopleSaveThem) {
  for (const char* text : {
           "d.bmp 3\nunused.bmp 9\nb c.bmp 2\na.bmp 1\n",
           "1\n2\n3",
           "label\r\n1.0\r\n2.000e+00\r\n3\r\n",
           "Validation set 2024\nfile;class\na.bmp;1\n\"b c.bmp\";2\nd.bmp;3",
           "1,a.bmp\n2,b c.bmp\n3,d.bmp",
           ",name,label\n0,a.bmp,1\n1,b c.bmp,2\n2,d.bmp,3",
           "tench,a.bmp,1\nshark,b c.bmp,2\nhen,d.bmp,3",
           "C:\\val\\a.bmp\t1\nC:\\val\\b c.bmp\t2\nC:\\val\\d.bmp\t3",
           "a 1\nb c 2\nd 3",
           "label,Remarks\n1,checked\n2,checked\n3,checked",
           ",label\n0,1\n1,2\n2,3",
       }) {
    EXPECT_THAT(classes(text), ElementsAre(1, 2, 3)) << text;
  }
}

TEST_F(Labels, MayBeAnArray) {
  EXPECT_THAT(classes(write_npy(counting({3, 1})), {.data = {"d"}, .labels = "y.npy"}),
              ElementsAre(0, 1, 2));
  EXPECT_REFUSED(classes(write_npy(counting({3, 2})), {.data = {"d"}, .labels = "y.npy"}),
                 "[3, 2]");
}

TEST_F(Labels, FollowTheRowsOfABatch) {
  inputs = {input("x", {2, 1, 1, 1})};
  files.add("x.npy", write_npy(counting({4, 1, 1, 1})));
  EXPECT_THAT(classes("1\n2\n3"), ElementsAre(1, 2));
  EXPECT_THAT(classes("5\n6\n7\n8", {.data = {"x.npy"}}), ElementsAre(5, 6, 7, 8));
}

TEST_F(Labels, FoldersTellFilesOfOneNameApart) {
  files.add("val/cat/1.bmp", grey_dot(0));
  files.add("val/dog/1.bmp", grey_dot(0));
  EXPECT_THAT(classes("dog/1.bmp 5\ncat/1.bmp 4", {.data = {"val"}}), ElementsAre(4, 5));
  EXPECT_REFUSED(classes("cat/1.bmp 4", {.data = {"val"}}), "fits both");
}

TEST_F(Labels, NeedCoverOnlyTheSamplesInUse) {
  for (const char* text : {"a.bmp 1", "1", "1\n2\n3"}) {
    EXPECT_THAT(classes(text, {.data = {"d"}, .samples = 1}), ElementsAre(1)) << text;
  }
}

TEST_F(Labels, ThatDoNotFitAreRefused) {
  EXPECT_REFUSED(classes("1\n2"), "labels.txt: has 2 labels, but the data needs 3");
  EXPECT_REFUSED(classes("1\n2\n3\n4"), "has 4 labels");
  EXPECT_REFUSED(classes("a.bmp 1\nd.bmp 3"), "no line for b c.bmp");
  EXPECT_REFUSED(classes("a.bmp 1\na.bmp 2"), "lines 1 and 2");
  EXPECT_REFUSED(classes("1\n-2\n3"), "line 2: '-2' is not a class number");
  EXPECT_REFUSED(classes("a.bmp 1\nd.bmp cat"), "line 2: 'cat'");
  EXPECT_REFUSED(classes("a.bmp 1\nd.bmp"), "line 2", "other columns");
  EXPECT_REFUSED(classes("file,class\na.bmp,N/A\nd.bmp,3"), "line 2: holds no class number");
  EXPECT_REFUSED(classes("label\nN/A\n1\n2\n3"), "line 2: holds no class number: 'N/A'");
  EXPECT_REFUSED(classes("a.bmp,1,2"), "more than one column");
  EXPECT_REFUSED(classes("cat\ndog\nhen"), "holds no class numbers");
  EXPECT_REFUSED(classes(""), "holds no class numbers");
  EXPECT_REFUSED(classes("1", {}), "no data to label");
}

}  // namespace
}  // namespace quantscope
