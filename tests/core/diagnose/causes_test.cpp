#include "core/diagnose/causes.h"

#include <gmock/gmock.h>

#include "core/diagnose/ranking.h"
#include "core/encodings/writing/write.h"
#include "core/quantize/plan_builder.h"
#include "core/tensor/convert.h"
#include "tests/support/made_chain.h"
#include "tests/support/made_pair.h"
#include "tests/support/made_samples.h"

namespace quantscope::diagnose {
namespace {

using enum ElementType;
using testing::ElementsAre;
using testing::IsEmpty;

/// Three layers in int8, whose ranges are those of the samples until a test changes them.
class Causes : public testing::Test {
 protected:
  Causes() {
    for (size_t i = 0; i < 3; ++i) encode_layer(chain, i, int8, true, int8);
    const quantize::EditablePair models = paired();
    quantize::PlanBuilder builder(models, SampleSet(samples, false, test.host), nullptr, test.host);
    const EncodedModel calibrated = builder.build({{quantize::EditKind::min_max}});
    for (const std::string name : {"y0", "y1", "y2"}) {
      for (const std::string& tensor : models.layers[layer_called(name, models)].tensors) {
        if (models.encoding(tensor)) table()[name] = calibrated.encodings.tensors.at(tensor);
      }
    }
  }

  static size_t layer_called(const std::string& name, const quantize::EditablePair& models) {
    return std::ranges::find(models.layers, name, &quantize::PairedLayer::name) -
           models.layers.begin();
  }

  ByName<Encoding>& table() { return chain.encodings.tensors; }
  Model written() const { return write_encodings(chain.model, chain.encodings); }
  quantize::EditablePair paired() const {
    return editable_pair_of(chain.model, written(), samples.load(0), test.host);
  }

  /// The layers that a cause suspects, if all have the same impact.
  std::vector<std::string> suspected_by(Hypothesis (*cause)(const CauseContext&)) const {
    const quantize::EditablePair models = paired();
    const Model quantized = written();
    quantize::PlanBuilder builder(models, SampleSet(samples, false, test.host), nullptr, test.host);
    CauseContext context{models, quantized, nullptr, false, true};
    context.statistics = &builder.statistics();
    context.fits = fit_ranges(models, *context.statistics);
    context.impacts.assign(models.layers.size(), 0.01);
    std::vector<std::string> names;
    for (const Suspect& suspect : cause(context).suspects)
      names.push_back(models.layers[suspect.layer].name);
    return names;
  }

  Dice dice{3};
  TestHost test;
  EncodedModel chain{float_chain(3, dice)};
  MadeSamples samples{64, {1, kChainWidth}, dice};
};

TEST_F(Causes, SuspectNothingInAHealthyModel) {
  for (const auto cause :
       {suspect_clipping, suspect_outlier_range, suspect_degenerate_range, suspect_uneven_weights,
        suspect_per_tensor_weights, suspect_dropped_activation, suspect_bias_overflow})
    EXPECT_THAT(suspected_by(cause), IsEmpty());
}

TEST_F(Causes, FindARangeThatIsTooNarrow) {
  table()["y1"].scales[0] /= 4;
  EXPECT_THAT(suspected_by(suspect_clipping), ElementsAre("y1"));
  EXPECT_THAT(suspected_by(suspect_outlier_range), IsEmpty());
}

TEST_F(Causes, FindARangeThatIsTooWide) {
  table()["y1"].scales[0] *= 30;
  EXPECT_THAT(suspected_by(suspect_outlier_range), ElementsAre("y1"));
  EXPECT_THAT(suspected_by(suspect_clipping), IsEmpty());
}

TEST_F(Causes, FindOneLargeChannelUnderOneScale) {
  std::vector<float> weights = to_vector<float>(chain.model.graph.constants["w2"]);
  for (float& weight : std::span(weights).first(kChainWidth)) weight *= 50;
  chain.model.graph.constants["w2"] = Tensor::of<float>({kChainWidth, kChainWidth}, weights);
  encode_layer(chain, 2, int8, false, int8);
  EXPECT_THAT(suspected_by(suspect_uneven_weights), ElementsAre("y2"));
}

TEST_F(Causes, OfferAScaleForEachChannelEvenIfNoneStandsOut) {
  encode_layer(chain, 0, int8, false, int8);
  EXPECT_THAT(suspected_by(suspect_uneven_weights), IsEmpty());
  EXPECT_THAT(suspected_by(suspect_per_tensor_weights), ElementsAre("y0"));
}

TEST(Ranking, PutsFreeRemediesFirstAndThenTheBestBargain) {
  const auto finding = [](const char* cause, double gain_db, uint64_t bytes, double wide_share) {
    return Finding{
        .cause = cause,
        .proof = Proof{10, 10 + gain_db},
        .cost = RemedyCost{{0, 1000}, {wide_share, bytes}, bytes == 1000 && wide_share == 0}};
  };
  std::vector<Finding> findings = {
      finding("all in 16 bits", 20, 1000, 1), finding("small and free", 2, 1000, 0),
      finding("one in float", 8, 1100, 0.05), finding("large and free", 5, 1000, 0)};
  rank_by_gain_for_cost(findings);
  std::vector<std::string> order;
  for (const Finding& each : findings) order.push_back(each.cause);
  EXPECT_THAT(order,
              ElementsAre("large and free", "small and free", "one in float", "all in 16 bits"));
}

}  // namespace
}  // namespace quantscope::diagnose
