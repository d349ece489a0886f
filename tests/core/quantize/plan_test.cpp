#include "core/quantize/plan.h"

#include <gmock/gmock.h>

#include "core/base/error.h"
#include "core/encodings/writing/write.h"
#include "core/quantize/plan_builder.h"
#include "core/targets/scales.h"
#include "tests/support/made_chain.h"
#include "tests/support/made_pair.h"
#include "tests/support/made_samples.h"
#include "tests/support/run_model.h"

namespace quantscope::quantize {
namespace {

using enum EditKind;
using enum ElementType;
using testing::ElementsAre;
using testing::IsEmpty;

constexpr size_t kLayers = 5;

/// A chain whose layers have 4-, 8- or 16-bit weights and 8- or 16-bit results, paired with its
/// float model.
struct MixedChain {
  explicit MixedChain(Dice& dice)
      : original(float_chain(kLayers, dice)),
        samples(24, {1, kChainWidth}, dice),
        models(editable_pair_of(original, quantized(dice), samples.load(0), test.host)),
        builder(models, SampleSet(samples, false, test.host), nullptr, test.host) {}

  Model quantized(Dice& dice) const {
    EncodedModel chain{original};
    for (size_t i = 0; i < kLayers; ++i) {
      encode_layer(chain, i, std::array{int4, int8, int16}[dice.below(3)], dice.one_in(2),
                   dice.one_in(3) ? int16 : int8);
    }
    return write_encodings(chain.model, chain.encodings);
  }

  /// The indices of the layers that have weights.
  std::vector<size_t> products() const {
    std::vector<size_t> found;
    for (size_t at = 0; at < models.layers.size(); ++at) {
      if (models.layers[at].linear) found.push_back(at);
    }
    return found;
  }

  TestHost test;
  Model original;
  MadeSamples samples;
  EditablePair models;
  PlanBuilder builder;
};

/// What a layer is in a model, read from the table and the constants.
struct LayerState {
  std::optional<Encoding> weight;
  std::optional<Encoding> result;
  Tensor codes;  ///< or the numbers, without an encoding
  Tensor bias;

  LayerState(const PairedLayer& layer, const EncodedModel& model) {
    const Graph& graph = model.model.graph;
    const ByName<Encoding>& table = model.encodings.tensors;
    const LinearLayer& linear = layer.linear.value();
    if (table.contains(linear.weight_name(graph))) weight = table.at(linear.weight_name(graph));
    for (const std::string& name : layer.tensors) {
      if (table.contains(name)) result = table.at(name);
    }
    codes = weight ? nearest_codes(linear.weight(graph), *weight) : linear.weight(graph);
    bias = *graph.constant(linear.bias_name(graph));
  }

  double largest_code() const {
    return targets::magnitude_of(targets::bounds_of(convert(codes, float32)));
  }
  bool operator==(const LayerState&) const = default;
};

/// Equalization is left out, as it must change a layer's neighbours too.
QuantPlan random_plan(const std::vector<size_t>& layers, Dice& dice) {
  constexpr std::array kKinds = {ranges, min_max,  weights, per_channel, eight_bits,   seven_bits,
                                 biases, rounding, wide,    to_float,    last_rounding};
  QuantPlan plan;
  for (int64_t count = dice.between(1, 6); count > 0; --count)
    plan.insert({kKinds[dice.below(kKinds.size())], layers[dice.below(layers.size())]});
  return plan;
}

void expect_as_planned(const QuantPlan& own, size_t at, const LayerState& given,
                       const LayerState& now) {
  if (own.has(to_float, at)) {
    EXPECT_FALSE(now.weight || now.result);
    return;
  }
  const Encoding& weight = now.weight.value();
  const bool is_int8 = own.has(eight_bits, at) || own.has(seven_bits, at);
  EXPECT_EQ(weight.type, is_int8 ? int8 : given.weight.value().type);
  EXPECT_EQ(weight.per_tensor(), given.weight.value().per_tensor() && !own.has(per_channel, at));
  EXPECT_EQ(now.result.value().type, own.has(wide, at) ? int16 : given.result.value().type);
  if (own.has(seven_bits, at)) {
    EXPECT_LE(now.largest_code(), 64);
  } else {
    EXPECT_GT(now.largest_code(), 0.75 * highest_of(weight.type));
  }
}

TEST(QuantPlan, ChangesTheLayersThatItNamesWhateverElseItHas) {
  for_seeds(30, [](Dice& dice) {
    MixedChain chain(dice);
    ASSERT_EQ(chain.products().size(), kLayers);
    for (int trial = 0; trial < 4; ++trial) {
      const QuantPlan plan = random_plan(chain.products(), dice);
      SCOPED_TRACE(testing::PrintToString(words_for(plan, chain.models)));
      const EncodedModel whole = chain.builder.draft(plan).encoded;
      for (const size_t at : chain.products()) {
        const PairedLayer& layer = chain.models.layers[at];
        const LayerState given(layer, chain.models.given);
        const LayerState now(layer, whole);
        QuantPlan own = plan;
        std::erase_if(own, [&](PlanEdit edit) { return edit.layer != at; });
        if (own.empty()) {
          EXPECT_TRUE(now == given) << layer.name;
          continue;
        }
        expect_as_planned(own, at, given, now);
        // Tuned weights make up for the layers before them, and so depend on those.
        if (own.has_any(rounding) || own.has_any(last_rounding)) continue;
        EXPECT_TRUE(now == LayerState(layer, chain.builder.draft(own).encoded)) << layer.name;
      }
    }
  });
}

TEST(QuantPlan, GivesTheSameModelWhateverWasBuiltBefore) {
  for_seeds(8, [](Dice& dice) {
    Dice again = dice;
    MixedChain used(dice);
    MixedChain fresh(again);
    const QuantPlan plan = random_plan(used.products(), dice) + QuantPlan{{equalization}};
    for (int trial = 0; trial < 3; ++trial)
      used.builder.draft(plan + random_plan(used.products(), dice));
    const EncodedModel first = used.builder.build(plan);
    const EncodedModel second = fresh.builder.build(plan);
    EXPECT_TRUE(first.encodings.tensors == second.encodings.tensors);
    EXPECT_TRUE(first.model.graph.constants == second.model.graph.constants);
  });
}

TEST(QuantPlan, WithEveryLayerInFloatIsTheOriginal) {
  Dice dice(1);
  MixedChain chain(dice);
  const EncodedModel built = chain.builder.build({{equalization}, {to_float}});
  const TensorMap inputs = chain.samples.load(0).inputs;
  EXPECT_GT(sqnr_db(outputs_of(chain.original, inputs),
                    outputs_of(write_encodings(built.model, built.encodings), inputs)),
            100);
}

TEST(QuantPlan, TellsWhichLayersItChanged) {
  Dice dice(2);
  MixedChain chain(dice);
  const auto changed_by = [&](const QuantPlan& plan) {
    return changed_layers(chain.models, chain.models.given, chain.builder.draft(plan).encoded);
  };
  const size_t layer = chain.products()[2];
  EXPECT_THAT(changed_by({{to_float, layer}}), ElementsAre(layer));
  EXPECT_THAT(changed_by({{activation}}), IsEmpty());
}

TEST(QuantPlan, GoesToWordsAndBack) {
  for_seeds(5, [](Dice& dice) {
    const MixedChain chain(dice);
    const QuantPlan plan = random_plan(chain.products(), dice) + QuantPlan{{balancing}};
    EXPECT_EQ(parse_plan(words_for(plan, chain.models), chain.models), plan);
    EXPECT_THROW(parse_plan(std::array<std::string, 1>{"float=y9"}, chain.models), InputError);
  });
}

}  // namespace
}  // namespace quantscope::quantize
