#include "tests/core/samples/samples_fixture.h"

namespace quantscope {
namespace {

class Images : public SamplesFixture {
 protected:
  Images() {
    inputs = {input("x", {1, 3, 1, 2})};
    files.add("two.bmp", bmp(2, {{10, 20, 30}, {40, 50, 60}}));
  }
};

TEST_F(Images, TheShapeTellsTheLayout) {
  EXPECT_THAT(values({.data = {"two.bmp"}}), ElementsAre(10, 40, 20, 50, 30, 60));
  inputs = {input("x", {kDynamic, 1, 2, 3})};
  EXPECT_EQ(tensor({.data = {"two.bmp"}}),
            Tensor::of<float>({1, 1, 2, 3}, {10, 20, 30, 40, 50, 60}));
  inputs = {input("x", {3, 1, 2})};
  EXPECT_EQ(tensor({.data = {"two.bmp"}}), Tensor::of<float>({3, 1, 2}, {10, 40, 20, 50, 30, 60}));
  inputs = {input("x", {1, 4, 8, 8})};
  EXPECT_REFUSED(open({.data = {"two.bmp"}}), "two.bmp: images do not fit input 'x'");
}

TEST_F(Images, OneChannelIsLuma) {
  inputs = {input("x", {1, 1, 2, 2})};
  files.add("c.bmp", bmp(2, {{255, 0, 0}, {0, 255, 0}, {0, 0, 255}, {77, 77, 77}}));
  EXPECT_THAT(values({.data = {"c.bmp"}}), ElementsAre(76, 150, 29, 77));
}

TEST_F(Images, MeanAndStdAreInTheModelsChannelOrder) {
  EXPECT_THAT(values({.data = {"two.bmp"}, .mean = {"30, 0, 10"}, .std = {"10"}, .color = {"BGR"}}),
              ElementsAre(0, 3, 2, 5, 0, 3));
}

TEST_F(Images, TakeTheInputsTypeIfEveryLevelFits) {
  inputs[0].type = ElementType::float16;
  EXPECT_EQ(tensor({.data = {"two.bmp"}}).type(), ElementType::float16);
  inputs[0].type = ElementType::int8;
  EXPECT_EQ(tensor({.data = {"two.bmp"}, .mean = {"128"}}),
            Tensor::of<int8_t>({1, 3, 1, 2}, {-118, -88, -108, -78, -98, -68}));
  EXPECT_REFUSED(open({.data = {"two.bmp"}}), "the value 128", "--mean 128");
  inputs[0].type = ElementType::uint8;
  EXPECT_EQ(tensor({.data = {"two.bmp"}}).type(), ElementType::uint8);
  EXPECT_REFUSED(open({.data = {"two.bmp"}, .std = {"2"}}), "the value 0.5");
}

TEST_F(Images, DynamicSidesFollowEachImage) {
  files.add("dot.bmp", grey_dot(1));
  const DataOptions both = {.data = {"two.bmp", "dot.bmp"}};
  inputs = {input("x", {kDynamic, 3, kDynamic, kDynamic})};
  EXPECT_EQ(tensor(both, 0).shape(), (Shape{1, 3, 1, 2}));
  EXPECT_EQ(tensor(both, 1).shape(), (Shape{1, 3, 1, 1}));
  EXPECT_EQ(tensor({.data = both.data, .input_shape = "x:1,3,8,?"}).shape(), (Shape{1, 3, 8, 16}));
  EXPECT_EQ(tensor({.data = both.data, .preprocess = {"crop"}}).shape(), (Shape{1, 3, 224, 224}));
  EXPECT_REFUSED(open({.data = both.data, .preprocess = {"letterbox"}}), "--input-shape");
  EXPECT_REFUSED(tensor({.data = both.data, .input_shape = "2,3,?,?"}),
                 "dot.bmp: its size differs");
}

TEST_F(Images, FillAFixedBatch) {
  inputs = {input("x", {2, 1, 1, 1})};
  for (uint8_t i = 0; i < 5; ++i) files.add("d/" + std::to_string(i) + ".bmp", grey_dot(i));
  EXPECT_THAT(names({.data = {"d"}}), ElementsAre("0.bmp and 1 more", "2.bmp and 1 more"));
  EXPECT_THAT(values({.data = {"d"}}, 1), ElementsAre(2, 3));
  EXPECT_THAT(warnings({.data = {"d"}}), HasSubstr("leaves out 1 image"));
  EXPECT_THAT(values({.data = {"d/4.bmp"}}), ElementsAre(4, 4));
}

TEST_F(Images, StretchInterpolatesBetweenPixelCentres) {
  files.add("ramp.bmp", bmp(4, {{0, 0, 0}, {0, 0, 0}, {140, 140, 140}, {140, 140, 140}}));
  inputs = {input("x", {1, 1, 1, 8})};
  EXPECT_THAT(values({.data = {"ramp.bmp"}}), ElementsAre(0, 0, 0, 35, 105, 140, 140, 140));
  // Halving, OpenCV averages pairs. Pillow's triangle spans three pixels here: 3/7, 3/7 and 1/7.
  inputs = {input("x", {1, 1, 1, 2})};
  EXPECT_THAT(values({.data = {"ramp.bmp"}}), ElementsAre(0, 140));
  EXPECT_THAT(values({.data = {"ramp.bmp"}, .preprocess = {"stretch:pillow"}}),
              ElementsAre(20, 120));
}

TEST_F(Images, CropTakesSevenEighthsFromTheCentre) {
  std::vector<Rgb> pixels(12 * 8);
  for (size_t i = 0; i < pixels.size(); ++i) pixels[i].fill(i);
  files.add("grid.bmp", bmp(12, pixels));
  inputs = {input("x", {1, 1, 7, 7})};
  const std::vector<float> cropped = values({.data = {"grid.bmp"}, .preprocess = {"crop"}});
  EXPECT_EQ(cropped.front(), 2);
  EXPECT_EQ(cropped.back(), 6 * 12 + 8);
}

TEST_F(Images, LetterboxPads) {
  files.add("dot.bmp", grey_dot(9));
  inputs = {input("x", {1, 1, 1, 4})};
  EXPECT_THAT(values({.data = {"dot.bmp"}, .preprocess = {"letterbox"}}),
              ElementsAre(114, 9, 114, 114));
  EXPECT_THAT(values({.data = {"dot.bmp"}, .preprocess = {"letterbox:top-left:0"}}),
              ElementsAre(9, 0, 0, 0));
}

TEST_F(Images, TheMostSpecificSettingWins) {
  files.add("dot.bmp", grey_dot(10));
  inputs = {input("x", {1, 1, 1, 1}), input("y:0", {1, 1, 1, 1})};
  const DataOptions options = {.data = {"x=dot.bmp", "y:0=dot.bmp"},
                               .mean = {"candidate:y:0=4", "y:0=3", "candidate:2", "1"}};
  const auto level = [&](const char* side, const char* name) {
    return to_vector<float>(open(options, side)->load(0).inputs.at(name)).at(0);
  };
  EXPECT_EQ(level("reference", "x"), 9);
  EXPECT_EQ(level("candidate", "x"), 8);
  EXPECT_EQ(level("reference", "y:0"), 7);
  EXPECT_EQ(level("candidate", "y:0"), 6);
  EXPECT_TRUE(differs_by_side(options));
  EXPECT_FALSE(differs_by_side({.preprocess = {"crop:opencv"}, .mean = {"y:0=3"}}));
}

TEST_F(Images, ASettingWithoutEffectIsRefused) {
  files.add("x.npy", write_npy(counting({1, 3, 1, 2})));
  EXPECT_REFUSED(open({.data = {"x.npy"}, .mean = {"1"}}), "--mean 1: has no effect");
  EXPECT_REFUSED(open({.preprocess = {"candidate:crop"}}), "only images are preprocessed");
  EXPECT_REFUSED(open({.data = {"two.bmp"}, .std = {"2", "x=3"}}), "--std x=3 overrides it");
  inputs = {input("x", {1, 1, 1, 2})};
  EXPECT_REFUSED(open({.data = {"two.bmp"}, .color = {"bgr"}}), "takes grey images");
}

TEST_F(Images, BadSettingsAreRefused) {
  const std::vector<std::string> data = {"two.bmp"};
  EXPECT_REFUSED(open({.data = data, .mean = {"1,2"}}), "--mean 1,2", "one value or three");
  EXPECT_REFUSED(open({.data = data, .mean = {"1;2;3"}}), "not a number");
  EXPECT_REFUSED(open({.data = data, .mean = {"y=1"}}), "no input 'y'", "'x'");
  EXPECT_REFUSED(open({.data = data, .std = {"1,0,1"}}), "above 0");
  EXPECT_REFUSED(open({.data = data, .color = {"yuv"}}), "rgb or bgr");
  EXPECT_REFUSED(open({.data = data, .preprocess = {"pad"}}), "stretch, crop or letterbox");
  EXPECT_REFUSED(open({.data = data, .preprocess = {"crop:114"}}), "'114' is not an option");
}

TEST_F(Images, StdOnTheWrongScaleGetsAWarning) {
  EXPECT_THAT(warnings({.data = {"two.bmp"}, .std = {"0.229,0.224,0.225"}}), HasSubstr("0..255"));
  EXPECT_EQ(warnings({.data = {"two.bmp"}, .std = {"58.4,57.1,57.4"}}), "");
}

TEST_F(Images, UnreadableFilesAreNamed) {
  const auto load = [&](std::string bytes) {
    files.add("bad.jpg", std::move(bytes));
    tensor({.data = {"bad.jpg"}});
  };
  EXPECT_REFUSED(load(""), "bad.jpg: the file is empty");
  EXPECT_REFUSED(load("<html>"), "not a JPEG, PNG, BMP");
  EXPECT_REFUSED(load("version https://git-lfs.github.com/spec/v1"), "git lfs pull");
  EXPECT_REFUSED(load(grey_dot(1).substr(0, 55)), "bad.jpg", "truncated");
  EXPECT_REFUSED(load(grey_dot(1).replace(18, 8, from_hex("0000010000000100"))), "65536x65536");
}

}  // namespace
}  // namespace quantscope
