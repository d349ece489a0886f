#include "core/analysis/judging/verdict.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>

#include "core/analysis/wording.h"
#include "core/stats/intervals.h"
#include "tests/core/analysis/example.h"

namespace quantscope {
namespace {

using enum Status;
using testing::ElementsAre;
using testing::EndsWith;
using testing::HasSubstr;

Analysis judged(Analysis analysis) {
  judge(analysis);
  return analysis;
}

Status status_with(std::vector<OutputResult> outputs, size_t samples = 20) {
  return judged({.samples = samples, .outputs = std::move(outputs)}).verdict.status;
}

std::string summary_for(Analysis analysis) { return judged(std::move(analysis)).verdict.summary; }

/// With the interval that so many samples give.
OutputResult agreeing(double sqnr_db, int agreed, int samples) {
  OutputResult output = output_at("logits", sqnr_db, static_cast<double>(agreed) / samples);
  output.agreement_interval = wilson_interval(output.agreement.value_or(0), samples);
  return output;
}

Status status_with_gap(const char* kind, const char* form, OutputResult output) {
  Analysis analysis{.samples = 100, .outputs = {std::move(output)}, .gaps = {{kind}}};
  analysis.provenance.candidate.form = form;
  return judged(analysis).verdict.status;
}

OutputResult with_slice(OutputResult output, double sqnr_db, bool collapsed = false) {
  output.worst_slice = Slice{2, 4, sqnr_db, collapsed};
  return output;
}

TEST(Verdict, IdenticalTakesEveryOutputBitEqual) {
  OutputResult same = output_at("a", 200);
  same.identical = true;
  EXPECT_EQ(status_with({same, same}), identical);
  EXPECT_EQ(status_with({same, output_at("b", 200)}), fine);
}

TEST(Verdict, NothingMeasuredIsNotAgreement) {
  EXPECT_EQ(status_with({}), degraded);
  EXPECT_EQ(status_with({output_at("a", 60), {.name = "all NaN on both sides"}}), degraded);
}

TEST(Verdict, TheWorstOutputsSqnrDecides) {
  EXPECT_EQ(status_with({output_at("a", 60), output_at("b", 25)}), fine);
  EXPECT_EQ(status_with({output_at("a", 60), output_at("b", 24.99)}), degraded);
  EXPECT_EQ(status_with({output_at("a", 3), output_at("b", 60)}), degraded);
  EXPECT_EQ(status_with({output_at("a", 2.99), output_at("b", 60)}), broken);
}

TEST(Verdict, AgreementExcusesNoiseOnlyOnceItIsProved) {
  EXPECT_EQ(status_with({agreeing(10, 20, 20)}), inconclusive);
  EXPECT_EQ(status_with({agreeing(10, 51, 51)}), inconclusive);
  EXPECT_EQ(status_with({agreeing(10, 52, 52)}), fine);
  EXPECT_EQ(status_with({agreeing(10, 99, 100)}), fine);
  EXPECT_EQ(status_with({agreeing(10, 97, 100)}), degraded);
  EXPECT_EQ(status_with({agreeing(10, 100, 100), output_at("depth", 10)}), degraded);
}

TEST(Verdict, AGoodSqnrExcusesTiesAndNoMore) {
  EXPECT_EQ(status_with({agreeing(37, 31, 32)}), fine);
  EXPECT_EQ(status_with({agreeing(27, 32, 32)}), inconclusive);
  EXPECT_EQ(status_with({agreeing(37, 29, 32)}), inconclusive);
  EXPECT_EQ(status_with({agreeing(37, 0, 1)}), inconclusive);
  EXPECT_EQ(status_with({agreeing(37, 90, 100)}), degraded);
  EXPECT_EQ(status_with({agreeing(37, 49, 100)}), broken);
}

TEST(Verdict, AnOutputThatKeepsItsAnswersIsNotBroken) {
  EXPECT_EQ(status_with({agreeing(1, 32, 32)}), degraded);
  EXPECT_EQ(status_with({with_slice(agreeing(40, 32, 32), 0, true)}), degraded);
  EXPECT_EQ(status_with({agreeing(1, 20, 32)}), broken);
}

TEST(Verdict, DoubtfulInputsDecideNothingThatTheyCouldHaveCaused) {
  EXPECT_EQ(status_with_gap(kRandomInputs, "Q/DQ", output_at("y", 40)), inconclusive);
  EXPECT_EQ(status_with_gap(kRandomInputs, "Q/DQ", output_at("y", 1)), inconclusive);
  EXPECT_EQ(status_with_gap(kRandomInputs, "dynamic", output_at("y", 40)), inconclusive);
  EXPECT_EQ(status_with_gap(kRandomInputs, "dynamic", output_at("y", 1)), broken);
  EXPECT_EQ(status_with_gap(kRandomInputs, "float32", output_at("y", 120)), fine);
  EXPECT_EQ(status_with_gap(kUnknownNormalization, "float16", output_at("y", 1)), inconclusive);
  EXPECT_EQ(status_with_gap(kWrongInputs, "float32", output_at("y", 1)), broken);
  EXPECT_EQ(status_with_gap(kRandomInputs, "Q/DQ", {.name = "missing"}), degraded);
}

TEST(Verdict, ASliceCannotHideInAGoodOutput) {
  EXPECT_EQ(status_with({with_slice(output_at("a", 40), 25)}), fine);
  EXPECT_EQ(status_with({with_slice(output_at("a", 40), 1)}), degraded);
  EXPECT_EQ(status_with({with_slice(output_at("a", 40), 0, true)}), broken);
  EXPECT_THAT(summary_for({.outputs = {with_slice(output_at("boxes", 40), 0, true)}}),
              HasSubstr("index 4 on axis 2 of output 'boxes' has collapsed"));
  EXPECT_THAT(summary_for({.outputs = {with_slice(output_at("boxes", 40), 9)}}),
              HasSubstr("index 4 on axis 2 of output 'boxes' is at only 9.0 dB"));
}

TEST(Verdict, OnlyNewNonFiniteValuesBreakAnOutput) {
  OutputResult output = output_at("a", 60, 1.0);
  output.error.non_finite = 5;
  EXPECT_EQ(status_with({output}), fine);
  output.error.new_non_finite = 1;
  EXPECT_EQ(status_with({output}), broken);
}

TEST(Verdict, ALayersOverflowBreaksTheModelUnlessTheOutputsAreFine) {
  Analysis analysis{.outputs = {output_at("y", 12)},
                    .layers = {layer_at("x", 9, 9), layer_at("square", 70, 70)}};
  analysis.layers[1].accumulated.new_non_finite = 3;
  EXPECT_EQ(judged(analysis).verdict.status, broken);
  EXPECT_THAT(summary_for(analysis), HasSubstr("first appears at layer 'square'"));

  analysis.outputs = {output_at("y", 60)};
  EXPECT_EQ(judged(analysis).verdict.status, fine);
  EXPECT_THAT(summary_for(analysis), HasSubstr("'square', but does not reach an output"));
}

TEST(Verdict, FirstDivergenceGoesByIsolatedError) {
  Analysis analysis{.layers = {layer_at("a", 5, 15), layer_at("b", 5, std::nullopt),
                               layer_at("c", 5, 14.9), layer_at("d", 5, 1)}};
  judge(analysis);
  EXPECT_EQ(analysis.first_divergence, "c");

  analysis.layers[0].isolated->new_non_finite = 1;
  judge(analysis);
  EXPECT_EQ(analysis.first_divergence, "a");

  analysis.layers = {layer_at("a", 5, 40)};
  judge(analysis);
  EXPECT_EQ(analysis.first_divergence, std::nullopt);
}

TEST(Verdict, SummarySaysHowBadWhereAndWhatToTry) {
  EXPECT_EQ(summary_for(example_analysis()),
            "The top class is the same in only 65.0% of cases.\n"
            "Figures: top-1 agreement is 65.0% over 200 samples, "
            "and the worst output, 'logits', has an SQNR of 11.5 dB.\n"
            "Accuracy falls from 76.0% to 61.0%.\n"
            "No cause is named: none was looked for.\n"
            "Layer 'relu1' (Conv) adds the most error by itself, at 12.2 dB. "
            "Its weights share one scale, too coarse for 2 of their 2 channels: "
            "try a scale per channel.");
}

TEST(Verdict, SummaryBlamesASharedScaleOnlyIfThereIsOne) {
  Analysis analysis = example_analysis();
  analysis.weights[0].distribution.storage->granularity = "channel";
  EXPECT_THAT(summary_for(analysis), EndsWith("Its weights reach only 21.5 dB: check them first."));
  analysis.weights[0].error.sqnr_db = 40;
  EXPECT_THAT(summary_for(analysis), EndsWith("Try it with more bits, or in float."));
}

TEST(Verdict, SummaryPointsAtUnusedCodesIfTheValuesCouldFillThem) {
  Analysis analysis = example_analysis();
  analysis.layers[0].distribution.codes_used = 7;
  analysis.layers[0].distribution.clipped = 0;
  EXPECT_THAT(summary_for(analysis), HasSubstr("It uses only 7 of its 256 codes: check that"));
  analysis.layers[0].distribution.clipped = 1e-4;
  EXPECT_THAT(summary_for(analysis), HasSubstr("7 of its 256 codes, as a few outliers stretch"));
  analysis.layers[0].accumulated.elements = 10;
  EXPECT_THAT(summary_for(analysis), EndsWith("try a scale per channel."));
}

TEST(Verdict, SummaryPointsAtClippingAndAtAnEarlierDivergence) {
  Analysis analysis{.outputs = {output_at("y", 8)},
                    .layers = {layer_at("early", 12, 12), layer_at("late", 4, 5)}};
  analysis.layers[1].distribution.clipped = 0.25;
  EXPECT_THAT(summary_for(analysis), HasSubstr("'late' (Conv) adds the most error by itself, at "
                                               "5.0 dB. It clips 25.0% of its values"));
  EXPECT_THAT(summary_for(analysis), EndsWith("The first layer to diverge is 'early'."));
}

TEST(Verdict, SummaryNeverPassesAccumulatedErrorOffAsALayersOwn) {
  const Analysis analysis{.outputs = {output_at("y", 8)},
                          .layers = {layer_at("exact", 200, 200), layer_at("b", 20, std::nullopt),
                                     layer_at("c", 8, std::nullopt)}};
  EXPECT_THAT(summary_for(analysis),
              EndsWith("first drift apart at layer 'b' (Conv), to 20.0 dB."));
}

TEST(Ranking, PutsNonFiniteFirstAndUnmeasuredLast) {
  Analysis analysis{.layers = {{.tensor = "unmeasured"},
                               layer_at("good", 1, 40),
                               layer_at("accumulated", 20, std::nullopt),
                               layer_at("bad", 30, 10),
                               layer_at("overflows", 70, 70),
                               layer_at("inherits", 1, 40)}};
  analysis.layers[4].isolated->new_non_finite = 1;
  analysis.layers[5].accumulated.new_non_finite = 1;
  std::vector<std::string> order;
  for (const LayerResult* layer : rank_layers(analysis)) order.push_back(layer->tensor);
  EXPECT_THAT(order,
              ElementsAre("overflows", "bad", "accumulated", "good", "inherits", "unmeasured"));
}

TEST(Ranking, PutsAReshapeThatRepeatsItsInputsErrorLast) {
  Analysis analysis{.layers = {layer_at("conv", 10, 10), layer_at("repeats", 10, 10.1),
                               layer_at("requantizes", 5, 5), layer_at("good", 5, 40)}};
  for (const size_t i : {1, 2}) {
    analysis.layers[i].op_type = "Reshape";
    analysis.layers[i].inputs = {"conv"};
  }
  std::vector<std::string> order;
  for (const LayerResult* layer : rank_layers(analysis)) order.push_back(layer->tensor);
  EXPECT_THAT(order, ElementsAre("requantizes", "conv", "good", "repeats"));
}

TEST(Ranking, SeesLostChannelsBehindAWeightsGoodSqnr) {
  const auto weight = [](double sqnr_db, std::vector<float> channels) {
    WeightResult result{.error = {.sqnr_db = sqnr_db}};
    result.distribution.channels = Channels{.error = {.sqnr_db = std::move(channels)}};
    return result;
  };
  const float none = std::nanf("");
  const Analysis analysis{
      .weights = {weight(36, {36, 0, 37}), weight(30, {none}), weight(40, {2, none, 45, 1, none})}};
  const WeightResult* first = analysis.weights.data();
  EXPECT_THAT(rank_weights(analysis), ElementsAre(first + 2, first + 1, first));
  EXPECT_EQ(median_channel_db(analysis.weights[2]), 2);
}

TEST(Wording, DoesNotRoundToAllOrNothing) {
  EXPECT_EQ(percent(0), "0.0%");
  EXPECT_EQ(percent(1e-6), "<0.1%");
  EXPECT_EQ(percent(0.9996), ">99.9%");
  EXPECT_EQ(percent(1), "100.0%");
  EXPECT_EQ(decibels(-0.01), "0.0 dB");
}

}  // namespace
}  // namespace quantscope
