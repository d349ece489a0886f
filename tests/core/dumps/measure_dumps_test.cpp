#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "core/analysis/judging/divergence.h"
#include "tests/core/dumps/made_dumps.h"
#include "tests/support/expectations.h"

namespace quantscope::dumps {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::FieldsAre;
using testing::HasSubstr;

template <typename T>
std::vector<T> mapped(const std::vector<int8_t>& codes, double scale, double offset) {
  std::vector<T> values;
  values.reserve(codes.size());
  for (const int8_t code : codes) values.push_back(static_cast<T>(code * scale + offset));
  return values;
}

DumpTensor with_scale(DumpTensor tensor, float scale) {
  tensor.encoding = Encoding{tensor.type, {scale}, {0}};
  return tensor;
}

TEST(MeasureDumps, CountsAndLocatesDifferingCodes) {
  const Shape shape = {2, 100, 100};
  std::vector<int8_t> golden = noise(1, 20000);
  golden[203] = 5;
  golden[19999] = 127;
  std::vector<int8_t> board = golden;
  board[203] = 4;
  board[19999] = -128;
  const Analysis analysis =
      measured(dump_of({dumped("a", golden, shape)}), dump_of({headerless("a", board)}));
  const CodeDifferences differences = analysis.layers.at(0).code_differences.value();
  EXPECT_EQ(differences.differing, 2);
  EXPECT_EQ(differences.largest, 255);
  EXPECT_THAT(differences.first, ElementsAre(FieldsAre(0, Shape{0, 2, 3}, 5, 4),
                                             FieldsAre(0, Shape{1, 99, 99}, 127, -128)));
  EXPECT_FALSE(analysis.outputs.at(0).identical);
}

TEST(MeasureDumps, IntegersTooLargeForAFloatStillDiffer) {
  const int64_t large = int64_t{1} << 60;
  const Analysis analysis = measured(dump_of({dumped<int64_t>("a", {1, large})}),
                                     dump_of({dumped<int64_t>("a", {1, large + 1})}));
  EXPECT_EQ(analysis.layers.at(0).code_differences.value().largest, 1);
}

TEST(MeasureDumps, TheSameCodesAsUint8AreTheSame) {
  const Analysis analysis = measured(dump_of({dumped("a", noise(1))}),
                                     dump_of({dumped("a", mapped<uint8_t>(noise(1), 1, 128))}));
  EXPECT_EQ(analysis.layers.at(0).code_differences.value().differing, 0);
  EXPECT_THAT(analysis.layers[0].dumped->basis, HasSubstr("shifted by 128"));
  EXPECT_TRUE(analysis.outputs.at(0).identical);
}

TEST(MeasureDumps, HeaderlessCodesHaveTheSignOfMostOthers) {
  const auto ending_in = [](int8_t last) {
    // By themselves, these would pass for uint8 around 128.
    std::vector<int8_t> extremes = noise(3);
    for (int8_t& code : extremes) code = static_cast<int8_t>(code ^ 0x80);
    extremes.back() = last;
    return dump_of(
        {headerless("a", noise(1)), headerless("b", noise(2)), headerless("c", extremes)});
  };
  EXPECT_EQ(measured(ending_in(-1), ending_in(1)).layers.at(2).code_differences.value().largest, 2);
}

TEST(MeasureDumps, CodesOfTwoScalesAreComparedAsValues) {
  const Analysis analysis =
      measured(dump_of({with_scale(dumped("a", noise(1)), 0.5)}),
               dump_of({with_scale(dumped("a", mapped<int8_t>(noise(1), 2, 0)), 0.25)}));
  EXPECT_FALSE(analysis.layers.at(0).code_differences);
  EXPECT_EQ(analysis.layers[0].accumulated.max_abs, 0);
}

TEST(MeasureDumps, FitsTheScaleOfCodesToFloats) {
  const Analysis analysis =
      measured(dump_of({dumped("a", mapped<float>(noise(1), 0.03, -7 * 0.03))}),
               dump_of({headerless("0", noise(1))}));
  const Storage storage = analysis.layers.at(0).distribution.storage.value();
  EXPECT_NEAR(storage.scale.value(), 0.03, 1e-6);
  EXPECT_EQ(storage.zero_point, 7);
  EXPECT_EQ(analysis.map.at(0).scale, storage.scale);
}

TEST(MeasureDumps, SamplesPairByNameAndALostFileCostsOneTensor) {
  const auto sample = [](const char* name, unsigned seed) {
    return DumpSample{name, {dumped("a", noise(seed)), dumped("b", noise(seed + 1))}};
  };
  const Dump golden{.samples = {sample("r0", 10), sample("r1", 20), sample("r2", 30)}};
  Dump board{.samples = {sample("r1", 20), sample("r2", 30)}};
  board.samples[1].tensors[0] = truncated(board.samples[1].tensors[0]);

  const Analysis analysis = measured(golden, board);
  EXPECT_EQ(analysis.samples, 2);
  EXPECT_EQ(analysis.layers.at(0).accumulated.elements, 256);
  EXPECT_EQ(analysis.layers.at(1).accumulated.elements, 512);
  EXPECT_EQ(analysis.layers[1].accumulated.mismatches, 0);
  EXPECT_THAT(analysis.unmatched,
              ElementsAre(FieldsAre(Side::candidate, "a.npy", "it is cut short")));
  EXPECT_THAT(analysis.warnings, Contains(HasSubstr("The reference has 3 samples")));
}

TEST(MeasureDumps, TheLastTensorStandsForTheOutputOrInUnknownOrderTheWorst) {
  for (const bool in_run_order : {true, false}) {
    const auto with_a = [&](unsigned seed) {
      return dump_of({dumped("a", noise(seed)), dumped("b", noise(2))}, in_run_order);
    };
    EXPECT_EQ(measured(with_a(1), with_a(9)).outputs.at(0).name, in_run_order ? "b" : "a");
  }
}

TEST(MeasureDumps, DifferentInputsAreAGap) {
  const auto fed = [](unsigned seed) {
    Dump dump = dump_of({dumped("x", noise(seed)), dumped("y", noise(seed + 1))});
    dump.samples[0].tensors[0].role = DumpRole::graph_input;
    return dump;
  };
  EXPECT_THAT(measured(fed(1), fed(5)).gaps, ElementsAre(testing::Field(&Gap::kind, kWrongInputs)));
  EXPECT_THAT(measured(fed(1), fed(1)).gaps, ElementsAre());
}

TEST(MeasureDumps, CodesWithinRoundingAreNoFault) {
  const auto faulty_layers = [](std::vector<int> offs, bool in_run_order) {
    const auto side = [&](bool is_candidate) {
      std::vector<DumpTensor> tensors;
      for (size_t layer = 0; layer < offs.size(); ++layer) {
        std::vector<int8_t> codes;
        for (size_t i = 0; i < 200; ++i) {
          const auto code = static_cast<int>((i * i * 31 + i * 17 * (layer + 1)) % 199) - 99;
          codes.push_back(
              static_cast<int8_t>(code + (is_candidate && i % 2 == 0 ? offs[layer] : 0)));
        }
        tensors.push_back(dumped("t" + std::to_string(layer), codes));
      }
      return dump_of(tensors, in_run_order);
    };
    return count_faulty_layers(measured(side(false), side(true)));
  };
  EXPECT_EQ(faulty_layers({0, 1, 6}, true), 0);
  EXPECT_EQ(faulty_layers({0, 6, 1}, true), 1);
  // The layer that is one code off may have run first.
  EXPECT_EQ(faulty_layers({0, 6, 1}, false), 0);
  EXPECT_EQ(faulty_layers({6, 0, 6}, false), 1);
  // Many layers may lie before the first that was dumped.
  EXPECT_EQ(faulty_layers({6, 6}, true), 0);
}

TEST(MeasureDumps, RefusesDumpsWithNothingInCommon) {
  EXPECT_REFUSED(measured(dump_of({dumped("a", noise(1))}), dump_of({dumped("b", noise(2, 101))})),
                 "none of its tensors has a counterpart");
}

}  // namespace
}  // namespace quantscope::dumps
