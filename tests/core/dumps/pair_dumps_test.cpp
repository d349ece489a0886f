#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "tests/core/dumps/made_dumps.h"
#include "tests/support/expectations.h"

namespace quantscope::dumps {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::ElementsAre;
using testing::Field;
using testing::HasSubstr;
using testing::IsEmpty;

/// Each as "reference=candidate".
std::vector<std::string> links(const DumpPairs& pairs) {
  std::vector<std::string> found;
  for (const DumpPair& pair : pairs.pairs) {
    found.push_back(pair.row.tensor + "=" + pair.candidate.key);
  }
  return found;
}

auto unmatched(Side side, const std::string& name, const std::string& reason) {
  return AllOf(Field(&Unmatched::side, side), Field(&Unmatched::name, name),
               Field(&Unmatched::reason, HasSubstr(reason)));
}

/// With one element in every `period` a few codes off.
std::vector<int8_t> nudged(std::vector<int8_t> codes, size_t first, size_t period) {
  for (size_t i = first; i < codes.size(); i += period) codes[i] += 3;
  return codes;
}

Dump three_layers() {
  return dump_of({dumped("a", noise(1)), dumped("b", noise(2)), dumped("c", noise(3))});
}

TEST(PairDumps, MangledNamesPairEvenIfTheValuesAreDestroyed) {
  const DumpPairs pairs =
      paired(dump_of({dumped("/conv/Relu:0", noise(1)), dumped("fc.out", noise(2))}, false),
             dump_of({dumped("fc_out", noise(9)), dumped("conv_Relu_0", noise(1))}, false));
  ASSERT_THAT(links(pairs), ElementsAre("/conv/Relu:0=conv_Relu_0.npy", "fc.out=fc_out.npy"));
  EXPECT_EQ(pairs.pairs[0].row.dumped->basis, "its name, and its values agree");
  EXPECT_EQ(pairs.pairs[1].row.dumped->basis, "its name, though its values differ");
  EXPECT_LT(pairs.pairs[1].row.dumped->confidence, pairs.pairs[0].row.dumped->confidence);
}

TEST(PairDumps, ValuesPairFilesWithoutNames) {
  const DumpPairs pairs = paired(
      three_layers(), dump_of({headerless("0", noise(3)), headerless("1", nudged(noise(1), 0, 5)),
                               headerless("2", noise(2))},
                              false));
  ASSERT_THAT(links(pairs), ElementsAre("a=1.bin", "b=2.bin", "c=0.bin"));
  EXPECT_EQ(pairs.pairs[0].row.method, MatchMethod::value);
  EXPECT_EQ(pairs.pairs[0].candidate.type, ElementType::int8);
}

TEST(PairDumps, ValuesOverruleFilesThatAreMerelyNumbered) {
  const auto numbered = [](const std::vector<unsigned>& seeds) {
    std::vector<DumpTensor> tensors;
    for (const unsigned seed : seeds) {
      tensors.push_back(dumped(std::to_string(tensors.size()), noise(seed)));
    }
    return dump_of(tensors, false);
  };
  EXPECT_THAT(links(paired(numbered({1, 2, 3, 4}), numbered({9, 1, 2, 3, 4}))),
              ElementsAre("0=1.npy", "1=2.npy", "2=3.npy", "3=4.npy"));
}

TEST(PairDumps, ADestroyedTensorPairsByItsPlaceOnlyIfTheOrderIsKnown) {
  const std::vector tensors = {headerless("7", noise(1)), headerless("8", noise(9)),
                               headerless("9", noise(3))};
  const DumpPairs ordered = paired(three_layers(), dump_of(tensors));
  ASSERT_THAT(links(ordered), ElementsAre("a=7.bin", "b=8.bin", "c=9.bin"));
  EXPECT_THAT(ordered.pairs[1].row.dumped->basis, HasSubstr("its place"));

  const DumpPairs unordered = paired(three_layers(), dump_of(tensors, false));
  EXPECT_THAT(links(unordered), ElementsAre("a=7.bin", "c=9.bin"));
  EXPECT_THAT(unordered.unmatched, Contains(unmatched(Side::candidate, "8.bin", "nothing")));
}

TEST(PairDumps, AFileThatResemblesTwoTensorsStaysUnpaired) {
  const DumpPairs pairs = paired(
      dump_of({dumped("a", nudged(noise(1), 0, 4)), dumped("b", nudged(noise(1), 1, 4))}, false),
      dump_of({dumped("7", noise(1))}, false));
  EXPECT_THAT(pairs.pairs, IsEmpty());
  EXPECT_THAT(pairs.unmatched, Contains(unmatched(Side::candidate, "7.npy", "but also its")));
}

TEST(PairDumps, FindsTheLayoutAndItsPadding) {
  constexpr size_t kChannels = 5;
  constexpr size_t kPixels = 42;
  const std::vector<int8_t> planar = noise(1, kChannels * kPixels);
  const std::map<size_t, std::string> layouts = {{kChannels, "NHWC"}, {16, "NHWC:16"}};
  for (const auto& [stride, name] : layouts) {
    std::vector<int8_t> interleaved(kPixels * stride);
    for (size_t i = 0; i < planar.size(); ++i) {
      interleaved[i % kPixels * stride + i / kPixels] = planar[i];
    }
    const Analysis analysis = measured(dump_of({dumped("a", planar, {1, kChannels, 6, 7})}),
                                       dump_of({headerless("0", interleaved)}));
    EXPECT_EQ(analysis.layers.at(0).dumped->layout, name);
    EXPECT_EQ(analysis.layers.at(0).code_differences.value().differing, 0);
  }
}

TEST(PairDumps, NamesakesOfTwoSizesAndUnreadableFilesSayWhy) {
  const DumpPairs pairs =
      paired(three_layers(), dump_of({dumped("a", noise(1)), dumped("b", noise(2, 101)),
                                      truncated(dumped("c", noise(3)))}));
  EXPECT_THAT(links(pairs), ElementsAre("a=a.npy"));
  EXPECT_THAT(pairs.unmatched, Contains(unmatched(Side::candidate, "b.npy", "differ in size")));
  EXPECT_THAT(pairs.unmatched, Contains(unmatched(Side::candidate, "c.npy", "cut short")));
}

TEST(PairDumps, TheUsersMapOverrules) {
  const DumpPairs pairs = paired(three_layers(), three_layers(), {{"a.npy", "b"}, {"b.npy", ""}});
  ASSERT_THAT(links(pairs), ElementsAre("b=a.npy", "c=c.npy"));
  EXPECT_EQ(pairs.pairs[0].row.method, MatchMethod::map);
  EXPECT_THAT(pairs.unmatched, Contains(unmatched(Side::candidate, "b.npy", "your map")));
}

TEST(PairDumps, RefusesAMapThatCannotBeFollowed) {
  const Dump three = three_layers();
  EXPECT_REFUSED(paired(three, three, {{"z.npy", "a"}}), "--map", "z.npy");
  EXPECT_REFUSED(paired(three, three, {{"a.npy", "a"}, {"b.npy", "a"}}), "'a' twice");
  EXPECT_REFUSED(paired(three, dump_of({dumped("z", noise(1, 101))}), {{"z.npy", "a"}}),
                 "differ in size");
}

}  // namespace
}  // namespace quantscope::dumps
