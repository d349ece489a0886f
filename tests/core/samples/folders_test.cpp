#include <format>

#include "core/io/archives/zip.h"
#include "tests/core/samples/samples_fixture.h"

namespace quantscope {
namespace {

using testing::SizeIs;

class Folders : public SamplesFixture {
 protected:
  Folders() { inputs = {input("x", {1, 1, 1, 1})}; }

  void add(const std::string& prefix, int count, const std::string& ending = ".bmp") {
    for (int i = 0; i < count; ++i)
      files.add(std::format("{}{}{}", prefix, i, ending), grey_dot(0));
  }

  std::vector<int64_t> classes(const DataOptions& options) {
    const auto samples = open(options);
    std::vector<int64_t> all(samples->size());
    for (size_t i = 0; i < all.size(); ++i) all[i] = samples->load(i).labels.at(0);
    return all;
  }
};

TEST_F(Folders, SubfoldersCountIfTheyHoldMostOfTheSamples) {
  add("d/", 3);
  add("d/thumbnails/", 3);
  EXPECT_THAT(names({.data = {"d"}}), ElementsAre("0.bmp", "1.bmp", "2.bmp"));
  add("d/day/one/", 7);
  EXPECT_THAT(names({.data = {"d"}}), SizeIs(13));
  add("d/day/two/", 20);
  EXPECT_THAT(names({.data = {"d"}}), SizeIs(30));
  EXPECT_THAT(notes({.data = {"d"}}), HasSubstr("Skipped in d: 0.bmp, 1.bmp, 2.bmp."));
}

TEST_F(Folders, ArraysAtTwoDepthsAreNotChosenBetween) {
  add("d/x", 1, ".npy");
  add("d/dump/", 20, ".npy");
  EXPECT_REFUSED(open({.data = {"d"}}), "not clear which are the samples: x0.npy, or dump/0.npy");
}

TEST_F(Folders, MostOfAFolderIsNeverSkipped) {
  add("d/", 2);
  add("d/", 30, ".txt");
  EXPECT_THAT(names({.data = {"d"}}), SizeIs(2));
  add("d/", 30, ".yuv");
  EXPECT_REFUSED(open({.data = {"d"}}), "most of its files are not read as samples: 0.yuv");

  add("e/", 1);
  files.add("e/all.zip", write_zip({{"a.bmp", grey_dot(0)}, {"b.bmp", grey_dot(0)}}));
  EXPECT_REFUSED(open({.data = {"e"}}), "--data e/all.zip");
  add("e/", 2);
  EXPECT_THAT(names({.data = {"e"}}), SizeIs(2));
}

TEST_F(Folders, AZipIsAFolder) {
  files.add("P.ZIP", write_zip({{"p/10.bmp", grey_dot(10)},
                                {"p/9.bmp", grey_dot(9)},
                                {"p/labels.txt", "9.bmp 1\n10.bmp 0"},
                                {"__MACOSX/p/._9.bmp", ""}}));
  EXPECT_THAT(names({.data = {"P.ZIP"}}), ElementsAre("p/9.bmp", "p/10.bmp"));
  EXPECT_THAT(values({.data = {"P.ZIP/"}}, 1), ElementsAre(10));
  EXPECT_THAT(classes({.data = {"P.ZIP"}, .labels = "P.ZIP/p/labels.txt"}), ElementsAre(1, 0));
}

TEST_F(Folders, NamesThatAreNumbersAreTheClasses) {
  for (const char* name : {"v/10/", "v/7/", "v/002/"}) add(name, 1);
  EXPECT_THAT(classes({.data = {"v"}, .labels = "v"}), ElementsAre(2, 7, 10));
  EXPECT_THAT(notes({.data = {"v"}, .labels = "v"}), HasSubstr("ImageFolder would number"));
}

TEST_F(Folders, OtherNamesCountInTheOrderOfText) {
  for (const char* name : {"v/n9/images/", "v/n10/images/", "v/Z/images/"}) add(name, 1);
  files.add("v/empty/notes.txt", "");
  EXPECT_THAT(names({.data = {"v"}}),
              ElementsAre("Z/images/0.bmp", "n9/images/0.bmp", "n10/images/0.bmp"));
  EXPECT_THAT(classes({.data = {"v"}, .labels = "v"}), ElementsAre(0, 3, 2));
  EXPECT_EQ(open({.data = {"v"}, .labels = "v"})->load(0).sorted_classes, 4);
}

TEST_F(Folders, ThatAreNoClassesAreRefusedAsLabels) {
  for (const char* name : {"d/train/cat/", "d/val/cat/", "d/val/dog/", "flat/"}) add(name, 1);
  EXPECT_REFUSED(open({.data = {"d"}, .labels = "d"}), "train, val are parts of a data set");
  EXPECT_REFUSED(open({.data = {"flat"}, .labels = "flat"}), "a folder for each class");
  EXPECT_REFUSED(open({.data = {"flat"}, .labels = "d/val"}), "flat/0.bmp lies in none");
}

TEST_F(Folders, LabelsByPositionNeedAClearOrder) {
  files.add("labels.txt", "0\n1");
  for (const char* name : {"series/a9.bmp", "series/a10.bmp", "hash/9f.bmp", "hash/10c.bmp"}) {
    files.add(name, grey_dot(0));
  }
  EXPECT_THAT(warnings({.data = {"series"}, .labels = "labels.txt"}),
              HasSubstr("a9.bmp before a10.bmp"));
  EXPECT_REFUSED(open({.data = {"hash"}, .labels = "labels.txt"}),
                 "9f.bmp may come before or after 10c.bmp");
  files.add("list.txt", "hash/9f.bmp\nhash/10c.bmp");
  EXPECT_THAT(classes({.data = {"list.txt"}, .labels = "labels.txt"}), ElementsAre(0, 1));
}

}  // namespace
}  // namespace quantscope
