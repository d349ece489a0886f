#include "core/search/evaluator.h"

#include <gtest/gtest.h>

#include <cmath>

#include "core/encodings/writing/write.h"
#include "tests/support/made_chain.h"
#include "tests/support/made_samples.h"
#include "tests/support/onnx_text.h"

namespace quantscope::search {
namespace {

/// Its outputs are the input times these factors.
Model scaling(const std::string& first, const std::string& second) {
  return typed_model_of("g (float[1, 64] x) => (float[1, 64] a, float[1, 64] b) <float f = {" +
                        first + "}, float s = {" + second + "}> { a = Mul(x, f)\n b = Mul(x, s) }");
}

/// The real one, counting its sessions.
class CountingRuntime final : public Runtime {
 public:
  std::string description() const override { return real_runtime().description(); }
  std::unique_ptr<Session> create_session(const SessionRequest& request) const override {
    ++sessions;
    last_bytes = request.model.size();
    return real_runtime().create_session(request);
  }

  mutable size_t sessions = 0;
  mutable size_t last_bytes = 0;  ///< of the latest session's model
};

class Evaluating : public testing::Test {
 protected:
  Evaluator evaluator(const Host& host, metrics::TaskChoice task = {}) const {
    return {criterion_for(reference, samples.load(0), std::move(task), nullptr, host),
            SampleSet(samples, false, host), "", host};
  }

  Dice dice{0};
  const Model reference = scaling("1.0", "1.0");
  const MadeSamples samples{8, {1, 64}, dice};
};

TEST_F(Evaluating, ScoresTheWorstMainOutput) {
  const TestHost test;
  // An error of a tenth is 20 dB, and one of a hundredth 40 dB.
  const Model candidate = scaling("1.01", "1.1");
  EXPECT_NEAR(evaluator(test.host).score(candidate).sqnr_db, 20, 0.01);
  EXPECT_NEAR(evaluator(test.host, {.main_outputs = {"a"}}).score(candidate).sqnr_db, 40, 0.01);
  EXPECT_EQ(evaluator(test.host).first(3).score(candidate).analysis.samples, 3);
}

TEST_F(Evaluating, GivesTheSameScoreInAnyMemory) {
  const Model candidate = scaling("1.01", "0.7");
  const TestHost ample;
  // A quarter of this holds the outputs of two samples.
  const TestHost scarce(4096);
  const Evaluator streaming = evaluator(scarce.host);
  for (int run = 0; run < 2; ++run)
    EXPECT_EQ(streaming.score(candidate).sqnr_db, evaluator(ample.host).score(candidate).sqnr_db);
}

TEST_F(Evaluating, LoadsTheReferenceOnce) {
  const CountingRuntime runtime;
  const TestHost test(1 << 20, runtime);
  const Evaluator scoring = evaluator(test.host);
  scoring.score(scaling("1.0", "2.0"));
  runtime.sessions = 0;
  scoring.first(4).score(scaling("1.0", "3.0"));
  EXPECT_EQ(runtime.sessions, 1);
}

TEST(Evaluator, RerunsOnlyWhatFollowsAChangeAndGivesTheSameScore) {
  using enum ElementType;
  Dice dice(0);
  const Model chain = float_chain(8, dice);
  const MadeSamples samples(6, {1, kChainWidth}, dice);
  const auto with_four_bits_in = [&](size_t changed) {
    EncodedModel model{chain};
    for (size_t i = 0; i < 8; ++i) encode_layer(model, i, i == changed ? int4 : int8, true, uint8);
    return model;
  };
  // An eighth of the smaller memory holds two of a sample's nine tensors of codes.
  for (const uint64_t memory : {1 << 20, 8 * 6 * 2 * int{kChainWidth}}) {
    const CountingRuntime runtime;
    const TestHost test(memory, runtime);
    const Evaluator evaluator(criterion_for(chain, samples.load(0), {}, nullptr, test.host),
                              SampleSet(samples, false, test.host), "", test.host);
    std::vector<size_t> bytes;
    for (const size_t changed : {7, 6, 7, 0, 3, 7, 6}) {
      const EncodedModel model = with_four_bits_in(changed);
      const double whole = evaluator.score(write_encodings(model.model, model.encodings)).sqnr_db;
      EXPECT_EQ(evaluator.score(model).sqnr_db, whole) << changed;
      bytes.push_back(runtime.last_bytes);
    }
    if (memory == 1 << 20) {
      EXPECT_LT(bytes[2], bytes[0] / 2);
    }
  }
}

Score scored(const std::vector<double>& sqnr_db, std::optional<double> agreement = std::nullopt,
             size_t samples = 16) {
  Analysis analysis{.samples = samples};
  for (const double each : sqnr_db) {
    OutputResult& output = analysis.outputs.emplace_back();
    output.name = "y" + std::to_string(analysis.outputs.size() - 1);
    output.error.elements = 100;
    output.error.sqnr_db = each;
    output.agreement = agreement;
  }
  return score_of(analysis);
}

TEST(Proof, IsOfTheWorstOutput) {
  const Proof proof = proof_of(scored({10, 30}), scored({20, 31})).value();
  EXPECT_EQ(proof.before_db, 10);
  EXPECT_EQ(proof.after_db, 20);
  EXPECT_FALSE(proof_of(scored({10, 20}), scored({10.5, 35})));
  EXPECT_FALSE(proof_of(scored({-20}), scored({-2})));
}

TEST(Proof, IsOfAnotherDivergedOutputIfThatGainsOverTwiceAsMuch) {
  const Proof proof = proof_of(scored({1, 5, 8}), scored({1.5, 10, 24})).value();
  EXPECT_EQ(proof.output, "y2");
  EXPECT_EQ(proof.before_db, 8);
  EXPECT_EQ(proof.after_db, 24);
  EXPECT_EQ(proof_of(scored({1, 8}), scored({11, 24})).value().output, std::nullopt);
  EXPECT_FALSE(proof_of(scored({1, 8}), scored({1, 10})));
  EXPECT_FALSE(proof_of(scored({6, 8}), scored({3, 24})));
}

TEST(Proof, IsRefusedIfAnOutputGetsWorse) {
  EXPECT_FALSE(proof_of(scored({10, 30}), scored({20, 25})));
  EXPECT_TRUE(proof_of(scored({10, 30}), scored({20, 29})));
  EXPECT_TRUE(proof_of(scored({10, 90}), scored({20, 45})));
}

TEST(Gain, IsNothingForAHarmfulRemedyUnlessItFarOutweighsTheLoss) {
  EXPECT_EQ(gain_of(scored({10, 30}), scored({20, 29})), 10);
  EXPECT_EQ(gain_of(scored({10, 30}), scored({20, 25})), 0);
  EXPECT_EQ(gain_of(scored({2, 30}), scored({20, 25})), 13);
  EXPECT_FALSE(proof_of(scored({2, 30}), scored({20, 25})));
  EXPECT_EQ(gain_of(scored({10}, 0.96), scored({12}, 0.86)), 0);
  EXPECT_EQ(gain_of(scored({10}, 0.2), scored({30}, 0)), 20);
  EXPECT_FALSE(proof_of(scored({10}, 0.2), scored({30}, 0)));
}

TEST(Proof, IsRefusedIfTheAgreementFallsByMoreThanOneAnswer) {
  EXPECT_TRUE(proof_of(scored({10}, 1), scored({20}, 15.0 / 16)));
  EXPECT_FALSE(proof_of(scored({10}, 1), scored({20}, 14.0 / 16)));
  EXPECT_FALSE(proof_of(scored({10}, 0.5, 2), scored({20}, 0, 2)));
}

}  // namespace
}  // namespace quantscope::search
