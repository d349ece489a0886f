#include "core/stats/error_tally.h"

#include "core/tensor/convert.h"
#include "tests/core/stats/plain_reference.h"

namespace quantscope {
namespace {

constexpr auto kWithHistograms = ErrorTally::Histograms::yes;

/// Both sides' values, in the order in which they came.
struct Series {
  std::vector<float> reference;
  std::vector<float> candidate;

  void add(float reference_value, float candidate_value) {
    reference.push_back(reference_value);
    candidate.push_back(candidate_value);
  }
  ErrorSums sums() const { return plain_sums(reference, candidate); }
  void expect_counted_in(const HistogramPair& histograms) const {
    expect_counts_of(reference, histograms.bins(Side::reference));
    expect_counts_of(candidate, histograms.bins(Side::candidate));
  }
};

struct Layout {
  const char* name;
  Shape shape;
  size_t axis;
};

void PrintTo(const Layout& layout, std::ostream* out) { *out << layout.name; }

class ErrorTallyByLayout : public testing::TestWithParam<Layout> {};

INSTANTIATE_TEST_SUITE_P(Layouts, ErrorTallyByLayout,
                         testing::Values(Layout{"channels_first", {2, 3, 37, 37}, 1},
                                         Layout{"channels_last", {1, 23, 23, 19}, 3},
                                         Layout{"short_runs", {40, 18, 7}, 1},
                                         Layout{"longest_short_runs", {17, 2, 15}, 1},
                                         Layout{"one_row", {1, 10}, 1},
                                         Layout{"one_channel", {5, 1, 3}, 1},
                                         Layout{"first_axis", {4, 9}, 0}),
                         testing::PrintToStringParamName());

TEST_P(ErrorTallyByLayout, AgreesWithAPlainCalculationInAllAndPerChannel) {
  const auto& [name, shape, axis] = GetParam();
  const size_t count = element_count(shape);
  const size_t inner = element_count(std::span(shape).subspan(axis + 1));
  std::mt19937 random(1);
  ErrorTally tally(axis, kWithHistograms);
  Series all;
  std::vector<Series> channels(shape[axis]);
  for (const float reach : {1.0F, 50.0F, 0.01F}) {
    const std::vector<float> reference = uniform(count, 0, reach, random);
    std::vector<float> candidate = uniform(count, 1, reach, random);
    if (reach > 1) candidate[count / 2] = kNan;
    expect_same_sums(tally.add(Tensor::of(shape, reference), Tensor::of(shape, candidate)),
                     plain_sums(reference, candidate));
    for (size_t i = 0; i < count; ++i) {
      all.add(reference[i], candidate[i]);
      channels[i / inner % channels.size()].add(reference[i], candidate[i]);
    }
  }

  const ErrorSums plain = all.sums();
  EXPECT_NEAR(tally.figures().sqnr_db.value(),
              10 * std::log10(plain.reference_energy / plain.error_energy), 1e-4);
  EXPECT_EQ(tally.figures().elements, 3 * count);
  all.expect_counted_in(tally.histograms());
  EXPECT_EQ(tally.channel_axis(), axis);
  ASSERT_EQ(tally.channels().size(), channels.size());
  for (size_t channel = 0; channel < channels.size(); ++channel) {
    SCOPED_TRACE(channel);
    expect_same_sums(tally.channels()[channel], channels[channel].sums());
    channels[channel].expect_counted_in(tally.histograms(channel));
  }
}

Tensor filled(const Shape& shape, float value) {
  return Tensor::of(shape, std::vector(element_count(shape), value));
}

TEST(ErrorTally, GivesUpAnAxisWhoseSizeChangesButKeepsTheTotals) {
  ErrorTally tally(1, kWithHistograms);
  tally.add(filled({1, 3}, 1), filled({1, 3}, 2));
  tally.add(filled({1, 2}, 1), filled({1, 2}, 1));
  tally.add(filled({1, 3}, 1), filled({1, 3}, 1));
  EXPECT_EQ(tally.channel_axis(), std::nullopt);
  EXPECT_EQ(tally.figures().mse, 3.0 / 8);
  expect_counts_of(std::vector<float>{2, 2, 2, 1, 1, 1, 1, 1},
                   tally.histograms().bins(Side::candidate));
}

TEST(ErrorTally, GivesUpAnAxisOfTooManyChannels) {
  constexpr int64_t kMost = ChannelAxis::kMaxChannels;
  for (const int64_t channels : {kMost, kMost + 1}) {
    ErrorTally tally(0, ErrorTally::Histograms::no);
    tally.add(filled({channels}, 1), filled({channels}, 3));
    EXPECT_EQ(tally.channel_axis().has_value(), channels == kMost);
    EXPECT_EQ(tally.figures().mse, 4);
  }
}

TEST(ErrorTally, TakesAScalar) {
  ErrorTally tally(0, kWithHistograms);
  tally.add(filled({}, 10), filled({}, 11));
  EXPECT_EQ(tally.channel_axis(), std::nullopt);
  EXPECT_NEAR(tally.figures().sqnr_db.value(), 20, 1e-9);
}

TEST(ErrorTally, HasNoFiguresOfEmptyTensors) {
  for (const Shape& shape : {Shape{0, 4, 2}, Shape{2, 0, 2}, Shape{2, 4, 0}}) {
    ErrorTally tally(1, kWithHistograms);
    tally.add(filled(shape, 0), filled(shape, 0));
    EXPECT_EQ(tally.figures(), ErrorFigures{}) << describe(shape);
    EXPECT_EQ(tally.histograms().bins(Side::reference), Bins{});
  }
}

TEST(ErrorTally, KeepsItsAxisThroughASampleWithoutRows) {
  ErrorTally tally(1, kWithHistograms);
  tally.add(filled({0, 2}, 0), filled({0, 2}, 0));
  tally.add(filled({3, 2}, 1), filled({3, 2}, 2));
  EXPECT_EQ(tally.channel_axis(), 1U);
  EXPECT_EQ(tally.channels().at(1).elements, 3U);
}

TEST(ErrorTally, ComparesTensorsOfDifferentTypesByValue) {
  ErrorTally tally(std::nullopt, kWithHistograms);
  tally.add(filled({2}, 2049), convert(filled({2}, 2048), ElementType::float16));
  EXPECT_EQ(tally.figures().mean_shift, -1);
  EXPECT_EQ(tally.figures().mismatches, 0U);
}

TEST(ErrorTally, CountsMismatchesThatAFloatCannotSee) {
  constexpr int64_t kLarge = int64_t{1} << 60;
  ErrorTally tally(std::nullopt, kWithHistograms);
  tally.add(Tensor::of<int64_t>({3}, {kLarge, 5, 6}), Tensor::of<int64_t>({3}, {kLarge + 1, 5, 6}));
  tally.add(Tensor::of<int64_t>({2}, {1, 2}), Tensor::of<int32_t>({2}, {1, 3}));
  EXPECT_EQ(tally.figures().mismatches, 2U);
}

TEST(ErrorTally, CountsMismatchesOfBooleans) {
  const auto flags = [](std::string bytes) {
    return Tensor::from_bytes(ElementType::boolean, {3}, std::move(bytes));
  };
  ErrorTally tally(std::nullopt, kWithHistograms);
  tally.add(flags({1, 0, 1}), flags({1, 1, 0}));
  EXPECT_EQ(tally.figures().mismatches, 2U);
}

}  // namespace
}  // namespace quantscope
