#include <cmath>
#include <set>

#include "tests/core/samples/samples_fixture.h"

namespace quantscope {
namespace {

using testing::Each;
using enum ElementType;

class Generated : public SamplesFixture {
 protected:
  void use_text_model() {
    for (const char* name : {"input_ids", "attention_mask", "token_type_ids", "position_ids"}) {
      inputs.push_back(input(name, {kDynamic, kDynamic}, int64));
      inputs.back().size_names = {"batch", "sequence"};
    }
    inputs[0].index_limit = 3;
  }
};

TEST_F(Generated, ValuesDependOnSeedSampleAndInputAlone) {
  inputs = {input("x", {1, 16}), input("y", {1, 16})};
  EXPECT_EQ(tensor({}, 3), tensor({.samples = 100, .seed = 0}, 3));
  EXPECT_NE(tensor({}, 3), tensor({}, 4));
  EXPECT_NE(tensor({}, 3), tensor({}, 3, "y"));
  EXPECT_NE(tensor({}, 3), tensor({.seed = uint64_t{1} << 32}, 3));
  EXPECT_THAT(names({.samples = 2}), ElementsAre("random 0", "random 1"));
  EXPECT_THAT(warnings({}), HasSubstr("say little about quantization"));
}

TEST_F(Generated, FloatsSpreadEvenlyFromZeroToOne) {
  inputs = {input("x", {1, 10000})};
  std::array<int, 4> quarters{};
  for (const float value : values({})) ++quarters.at(static_cast<size_t>(std::floor(value * 4)));
  EXPECT_THAT(quarters, Each(testing::AllOf(testing::Gt(2300), testing::Lt(2700))));
}

TEST_F(Generated, IntegersCoverTheirValidRange) {
  const auto distinct = [&] {
    const std::vector<float> all = values({});
    return std::set(all.begin(), all.end());
  };
  inputs = {input("x", {1, 10000}, int8)};
  EXPECT_EQ(distinct().size(), 256);
  inputs[0].type = int64;
  EXPECT_THAT(distinct(), ElementsAre(0, 1));
  inputs[0].index_limit = 3;
  EXPECT_THAT(distinct(), ElementsAre(0, 1, 2));
}

TEST_F(Generated, ATextModelGetsValidCompanions) {
  use_text_model();
  EXPECT_EQ(tensor({}, 0, "input_ids").shape(), (Shape{1, 32}));
  EXPECT_EQ(values({}, 0, "attention_mask"), std::vector<float>(32, 1));
  EXPECT_EQ(tensor({}, 0, "token_type_ids"), Tensor::zeros(int64, {1, 32}));
  EXPECT_THAT(values({.input_shape = "input_ids:2,3"}, 0, "position_ids"),
              ElementsAre(0, 1, 2, 0, 1, 2));
  EXPECT_THAT(notes({}),
              HasSubstr("'input_ids': random integers from 0 to 2, with the sizes [1, 32]"));
}

TEST_F(Generated, SizesFollowEachRealSample) {
  use_text_model();
  files.add("d/a.npy", write_npy(counting({1, 2}, int64)));
  files.add("d/b.npy", write_npy(counting({1, 3}, int64)));
  const DataOptions options = {.data = {"input_ids=d"}};
  EXPECT_THAT(values(options, 0, "attention_mask"), ElementsAre(1, 1));
  EXPECT_THAT(values(options, 1, "attention_mask"), ElementsAre(1, 1, 1));
  EXPECT_EQ(warnings(options), "");
}

TEST_F(Generated, ImageSidesAre224EvenIfEverySizeHasOnePlaceholder) {
  inputs = {input("x", {kDynamic, 3, kDynamic, kDynamic}), input("y", {1, kDynamic, kDynamic, 3})};
  inputs[0].size_names = {"?", "", "?", "?"};
  EXPECT_EQ(tensor({}).shape(), (Shape{1, 3, 224, 224}));
  EXPECT_EQ(tensor({}, 0, "y").shape(), (Shape{1, 224, 224, 3}));
}

TEST_F(Generated, AStreamingModelNeedsItsSampleRate) {
  inputs = {input("state", {2, kDynamic, 4}), input("x", {1, 8}), input("sr", {}, int64)};
  inputs[0].is_state = true;
  EXPECT_REFUSED(open({}), "input 'sr'", "--data sr=NUMBER");
  const DataOptions options = {.data = {"sr=16000"}};
  EXPECT_EQ(open(options)->size(), 8);
  EXPECT_EQ(tensor(options, 7, "sr"), Tensor::of<int64_t>({}, {16000}));
  EXPECT_EQ(tensor(options, 7, "state"), Tensor::zeros(float32, {2, 1, 4}));
}

TEST_F(Generated, ARecurrentStateHasItsBatchInTheMiddle) {
  inputs = {input("x", {1, kDynamic, 4}), input("h", {2, kDynamic, 4})};
  EXPECT_EQ(tensor({}).shape(), (Shape{1, 32, 4}));
  EXPECT_EQ(tensor({}, 0, "h").shape(), (Shape{2, 1, 4}));
}

TEST_F(Generated, LiteralsTakeTheInputsShape) {
  use_text_model();
  const DataOptions options = {.data = {"input_ids=1, 9007199254740993", "attention_mask=false"}};
  EXPECT_EQ(tensor(options, 0, "input_ids"), Tensor::of<int64_t>({1, 2}, {1, 9007199254740993}));
  EXPECT_THAT(values(options, 0, "attention_mask"), ElementsAre(0, 0));
  EXPECT_EQ(open(options)->size(), 1);
  EXPECT_REFUSED(open({.data = {"input_ids=0.5"}}), "--data input_ids=0.5: the value 0.5");
  EXPECT_REFUSED(open({.data = {"input_ids=1,2"}, .input_shape = "input_ids:1,3"}), "2 values");
}

TEST_F(Generated, InputShapeIsChecked) {
  inputs = {input("in:0", {1, kDynamic}), input("y", {1})};
  EXPECT_EQ(tensor({.input_shape = " in:0:1, 5; y:1;"}, 0, "in:0").shape(), (Shape{1, 5}));
  EXPECT_REFUSED(open({.input_shape = "in:0:2,5"}), "does not fit input 'in:0' (float32 [1, ?])");
  EXPECT_REFUSED(open({.input_shape = "in:0:5"}), "does not fit");
  EXPECT_REFUSED(open({.input_shape = "in:0:1,0"}), "'0' is not a size");
  EXPECT_REFUSED(open({.input_shape = "in:0:1,9999999999999"}), "4 GB");
  EXPECT_REFUSED(open({.input_shape = "z:1"}), "no input 'z'");
  EXPECT_REFUSED(open({.input_shape = "1,5"}), "names no input");
}

TEST_F(Generated, WhatCannotBeGuessedIsAskedFor) {
  inputs = {{.name = "x"}};
  EXPECT_REFUSED(open({}), "input 'x'", "--input-shape");
  EXPECT_EQ(tensor({.input_shape = "2,3"}).shape(), (Shape{2, 3}));
  inputs = {input("x", {1}, string)};
  EXPECT_REFUSED(open({}), "cannot be generated");
}

}  // namespace
}  // namespace quantscope
