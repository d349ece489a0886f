#include "tests/core/targets/targets_fixture.h"
#include "tests/support/expectations.h"

namespace quantscope::targets {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

TEST(TargetFile, MergesObjectsReplacesListsAndRemovesNulls) {
  const Target target = from_json(R"({"extends": "tflite", "_note": "a comment",
      "weights": {"granularity": "tensor"}, "tied": ["Pad"], "fixed_outputs": null,
      "arithmetic": {"accumulator_bits": [24, 48]}})");
  EXPECT_EQ(target.weights.granularity, Granularity::tensor);
  EXPECT_TRUE(target.weights.symmetric);
  EXPECT_THAT(target.tied, ElementsAre("Pad"));
  EXPECT_THAT(target.fixed_outputs, IsEmpty());
  EXPECT_EQ(target.arithmetic.multiplier_bits, 31);
  EXPECT_EQ(target.arithmetic.accumulator_bits(false), 24);
  EXPECT_EQ(target.arithmetic.accumulator_bits(true), 48);
}

TEST(TargetFile, AnAlternativeChangesOnlyWhatItLists) {
  const Target dpu = builtin("dpu");
  const Target& other = *dpu.alternatives.at(0).target;
  EXPECT_EQ(dpu.bias_bits(false), 8);
  EXPECT_EQ(other.bias_bits(false), 32);
  EXPECT_TRUE(other.activations.power_of_two);
}

TEST(TargetFile, NamesThePlaceOfAMistake) {
  EXPECT_REFUSED(from_json(R"({"weights": {"symetric": true}})"), "chip.json: weights.symetric",
                 "nearest is 'symmetric'");
  EXPECT_REFUSED(from_json(R"({"limits": [{"operators": ["Conv"], "max_kernel": "3"}]})"),
                 "chip.json: limits[0].max_kernel", "not a whole number");
  EXPECT_REFUSED(from_json(R"({"operators": ["Cnov"]})"), "nearest is 'Conv'");
  EXPECT_REFUSED(from_json(R"({"extends": "tflite", "arithmetic": {"multiplier_bits": 8}})"),
                 "chip.json: arithmetic.rounds_twice");
  EXPECT_REFUSED(from_json(R"({"shifts": {"cut": [0, 16]}})"), "powers of two");
  EXPECT_REFUSED(builtin("tflit"), "nearest is 'tflite'");
}

}  // namespace
}  // namespace quantscope::targets
