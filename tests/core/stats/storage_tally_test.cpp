#include "core/stats/storage_tally.h"

#include "tests/core/stats/plain_reference.h"

namespace quantscope {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

constexpr Extent kLimits = {-1, 1};

TEST(ClipTally, HasNoShareWithoutValues) {
  ClipTally tally(1);
  tally.add(Tensor::of<float>({0, 3}, {}), kLimits);
  EXPECT_EQ(tally.share(), std::nullopt);
  EXPECT_THAT(tally.share_per_channel(), IsEmpty());
}

TEST(ClipTally, AttributesValuesToChannelsWhateverTheLengthOfTheirRuns) {
  for (const int64_t inner : {1, 5, 64, 100}) {
    SCOPED_TRACE(inner);
    // Of four rows, channel 1 is beyond the limits in one and channel 2 in two.
    std::vector<float> values;
    for (const float value : {0, 0, 0, 1, 2, -2, -1, 0, 3, 1, 1, 1}) {
      values.insert(values.end(), inner, value);
    }
    ClipTally tally(1);
    tally.add(Tensor::of({4, 3, inner}, values), kLimits);
    EXPECT_EQ(tally.share(), 0.25);
    EXPECT_THAT(tally.share_per_channel(), ElementsAre(0, 0.25, 0.5));
  }
}

TEST(ClipTally, CountsInfinityButNotNan) {
  ClipTally tally(0);
  tally.add(Tensor::of<float>({2}, {kNan, -kInfinity}), kLimits);
  EXPECT_THAT(tally.share_per_channel(), ElementsAre(0, 1));
}

TEST(ClipTally, KeepsItsTotalWhenTheChannelsChange) {
  ClipTally tally(0);
  tally.add(Tensor::of<float>({3}, {0, 2, 2}), kLimits);
  tally.add(Tensor::of<float>({2}, {0, 2}), kLimits);
  EXPECT_EQ(tally.share(), 0.6);
  EXPECT_THAT(tally.share_per_channel(), IsEmpty());
}

TEST(CodeTally, CountsDistinctCodesOverAllTensors) {
  CodeTally tally(1);
  tally.add(Tensor::of<int8_t>({2, 2}, {-128, 7, 127, 7}));
  tally.add(Tensor::of<int8_t>({2, 2}, {-1, 7, 127, -1}));
  EXPECT_EQ(tally.used(), 4U);
  EXPECT_THAT(tally.used_per_channel(), ElementsAre(3, 2));
}

TEST(CodeTally, UnpacksFourBitCodes) {
  for (const ElementType type : {ElementType::int4, ElementType::uint4}) {
    CodeTally tally(0);
    tally.add(Tensor::from_bytes(type, {2, 3}, "\x8f\x77\x77"));
    EXPECT_EQ(tally.used(), 3U);
    EXPECT_THAT(tally.used_per_channel(), ElementsAre(3, 1));
  }
}

TEST(CodeTally, CountsSixteenBitCodesInAllAlone) {
  CodeTally tally(0);
  tally.add(Tensor::of<int16_t>({4}, {1, 257, -32768, 1}));
  EXPECT_EQ(tally.used(), 3U);
  EXPECT_THAT(tally.used_per_channel(), IsEmpty());
}

TEST(CodeTally, PassesOverWiderCodes) {
  CodeTally tally(0);
  tally.add(Tensor::of<int32_t>({2}, {1, 2}));
  EXPECT_EQ(tally.used(), std::nullopt);
}

TEST(CodeTally, KeepsItsTotalWhenTheChannelsChange) {
  CodeTally tally(0);
  tally.add(Tensor::of<uint8_t>({3}, {1, 2, 255}));
  tally.add(Tensor::of<uint8_t>({2}, {2, 4}));
  EXPECT_EQ(tally.used(), 4U);
  EXPECT_THAT(tally.used_per_channel(), IsEmpty());
}

}  // namespace
}  // namespace quantscope
