#include "core/io/packer.h"
#include "core/stats/error_tally.h"
#include "tests/support/dice.h"

namespace quantscope {
namespace {

using TensorPairs = std::vector<std::pair<Tensor, Tensor>>;

/// Their ranges jump from one to the next, so that histograms must widen, and some hold NaN.
TensorPairs random_pairs(Dice& dice, const Shape& shape) {
  TensorPairs pairs(1 + dice.below(40));
  for (auto& [reference, candidate] : pairs) {
    const float level = dice.one_in(3) ? dice.magnitude() : 0;
    reference = dice.floats(shape, level, dice.magnitude());
    candidate = dice.floats(shape, level, dice.magnitude());
    if (dice.one_in(8)) candidate.writable<float>()[dice.below(candidate.size())] = NAN;
  }
  return pairs;
}

ErrorTally through_bytes(ErrorTally tally, ErrorTally blank) {
  Packer writer;
  writer(tally);
  const std::string bytes = std::move(writer).take();
  Packer reader(bytes);
  reader(blank);
  return blank;
}

void expect_same(const HistogramPair& merged, const HistogramPair& whole) {
  for (const Side side : {Side::reference, Side::candidate}) {
    EXPECT_EQ(merged.bins(side).start, whole.bins(side).start);
    EXPECT_EQ(merged.bins(side).width, whole.bins(side).width);
    EXPECT_EQ(merged.bins(side).counts, whole.bins(side).counts);
  }
}

TEST(Property, TalliesCutAnywhereMergeToTheLastBit) {
  for_seeds(200, [](Dice& dice) {
    const Shape shape = dice.shape(1, 4, 7);
    const ErrorTally blank(dice.below(shape.size()), ErrorTally::Histograms::yes);
    const TensorPairs pairs = random_pairs(dice, shape);
    ErrorTally whole = blank;
    ErrorTally merged = blank;
    ErrorTally part = blank;
    for (size_t i = 0; i < pairs.size(); ++i) {
      whole.add(pairs[i].first, pairs[i].second, i);
      part.add(pairs[i].first, pairs[i].second, i);
      if (i + 1 == pairs.size() || dice.one_in(5))
        merged.append(through_bytes(std::exchange(part, blank), blank));
    }
    EXPECT_EQ(merged.figures(), whole.figures());
    expect_same(merged.histograms(), whole.histograms());
    ASSERT_EQ(merged.channels().size(), whole.channels().size());
    for (size_t channel = 0; channel < whole.channels().size(); ++channel) {
      EXPECT_EQ(merged.channels()[channel].figures(), whole.channels()[channel].figures());
      expect_same(merged.histograms(channel), whole.histograms(channel));
    }
  });
}

TEST(Property, ATallyHasTheSqnrOfItsDefinition) {
  for_seeds(200, [](Dice& dice) {
    const Shape shape = dice.shape(1, 4, 7);
    ErrorTally tally(dice.below(shape.size()), ErrorTally::Histograms::no);
    double signal = 0;
    double noise = 0;
    for (const auto& [reference, candidate] : random_pairs(dice, shape)) {
      tally.add(reference, candidate);
      for (size_t i = 0; i < reference.size(); ++i) {
        const double expected = reference.values<float>()[i];
        const double error = candidate.values<float>()[i] - expected;
        if (std::isnan(error)) continue;
        signal += expected * expected;
        noise += error * error;
      }
    }
    if (noise == 0) return;
    EXPECT_NEAR(tally.figures().sqnr_db.value(),
                std::clamp(10 * std::log10(signal / noise), -200.0, 200.0), 1e-3);
  });
}

}  // namespace
}  // namespace quantscope
