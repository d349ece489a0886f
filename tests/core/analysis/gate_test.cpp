#include "core/analysis/judging/gate.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "core/base/error.h"
#include "tests/core/analysis/example.h"

namespace quantscope {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

const Analysis kTwoOutputs{.outputs = {output_at("good", 40, 0.9), output_at("poor", 20)},
                           .accuracy = Accuracy{0.76, 0.75}};

bool fails(std::string_view expression) {
  return Gate(expression).failure(kTwoOutputs).has_value();
}

TEST(Gate, FailsWhenItsConditionHoldsForTheWorstOutput) {
  EXPECT_TRUE(fails("sqnr_db<21"));
  EXPECT_FALSE(fails("sqnr_db<20"));
  EXPECT_TRUE(fails(" sqnr_db <= 2e1 "));
  EXPECT_FALSE(fails("sqnr_db<=-3"));
  EXPECT_TRUE(fails("sqnr_db>19"));
  EXPECT_FALSE(fails("sqnr_db>20"));
  EXPECT_TRUE(fails("sqnr_db>=20"));
  EXPECT_FALSE(fails("sqnr_db>=30"));
  EXPECT_EQ(Gate("sqnr_db<21").failure(kTwoOutputs),
            "--fail-if 'sqnr_db<21' holds: output 'poor' has sqnr_db 20.");
}

TEST(Gate, TakesAgreementFromTheOutputsThatHaveOne) {
  EXPECT_FALSE(fails("agreement<0.9"));
  EXPECT_TRUE(fails("agreement<0.91"));
  EXPECT_TRUE(Gate("top1_agreement<0.65").failure(example_analysis()));
  EXPECT_FALSE(Gate("agreement<0.65").failure(example_analysis()));
}

TEST(Gate, CountsAccuracyInExactPoints) {
  EXPECT_FALSE(fails("accuracy_drop>1"));
  EXPECT_TRUE(fails("accuracy_drop>=1"));
}

TEST(Gate, FailsOnAFigureThatDoesNotExist) {
  const Analysis bare{.outputs = {output_at("y", 40)}};
  EXPECT_THAT(Gate("accuracy_drop>1").failure(bare), testing::Optional(HasSubstr("--labels")));
  EXPECT_THAT(Gate("agreement<0").failure(bare), testing::Optional(HasSubstr("--task")));
  EXPECT_THAT(Gate("cosine<0").failure(bare),
              testing::Optional(HasSubstr("'y' has no such figure")));
  EXPECT_THAT(Gate("sqnr_db<0").failure({}), testing::Optional(HasSubstr("no output")));
}

TEST(Gate, FailsOnNewNonFiniteValuesHoweverGoodTheRest) {
  Analysis analysis{.outputs = {output_at("y", 90)}};
  analysis.outputs[0].error.new_non_finite = 1;
  EXPECT_THAT(Gate("sqnr_db<20").failure(analysis), testing::Optional(HasSubstr("NaN")));
}

TEST(Gate, SaysWhatIsWrongWithAnExpression) {
  const auto refused = [](const char* cause) {
    return ThrowsMessage<InputError>(HasSubstr(cause));
  };
  EXPECT_THAT([] { Gate{"sqnr_db=20"}; }, refused("--fail-if 'sqnr_db=20': it has no <"));
  EXPECT_THAT([] { Gate{"snr<20"}; }, refused("no figure 'snr'. Use one of sqnr_db, cosine"));
  for (const char* expression : {"sqnr_db<", "sqnr_db<20dB", "sqnr_db<>1", "cosine<nan"}) {
    EXPECT_THAT([&] { Gate{expression}; }, refused("is not a number")) << expression;
  }
}

}  // namespace
}  // namespace quantscope
