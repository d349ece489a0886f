#include "core/analysis/excerpts.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>
#include <numeric>

#include "core/analysis/trim_excerpts.h"
#include "tests/core/analysis/example.h"

namespace quantscope {
namespace {

using testing::ElementsAre;
using testing::IsNan;

/// Each element is its own offset.
std::vector<float> ramp(size_t count) {
  std::vector<float> values(count);
  std::iota(values.begin(), values.end(), 0.0F);
  return values;
}

TEST(PlaneLayout, CutsAChannelWhereverItsAxisLies) {
  const std::vector<float> values = ramp(12);
  EXPECT_THAT(PlaneLayout({1, 2, 2, 3}, 1).cut(values, values, 1, 8).reference,
              ElementsAre(6, 7, 8, 9, 10, 11));
  const PlaneLayout channels_last({1, 2, 3, 2}, 3);
  EXPECT_EQ(channels_last.columns(), 3);
  EXPECT_THAT(channels_last.cut(values, values, 1, 8).reference, ElementsAre(1, 3, 5, 7, 9, 11));
}

TEST(PlaneLayout, ShowsAMatrixWholeAndWrapsALine) {
  const PlaneLayout tokens({1, 12, 64}, 2);
  EXPECT_EQ(tokens.axis(), std::nullopt);
  EXPECT_EQ(std::pair(tokens.rows(), tokens.columns()), (std::pair<size_t, size_t>(12, 64)));

  const PlaneLayout logits({1, 10}, 1);
  EXPECT_TRUE(logits.is_wrapped());
  EXPECT_EQ(logits.offset(0, 2, 1), 9);
  EXPECT_EQ(logits.offset(0, 2, 2), std::nullopt);
  EXPECT_EQ(logits.cut(ramp(10), ramp(10), 0, 8).reference, ramp(10));
}

TEST(PlaneLayout, ACellKeepsThePairThatDiffersMost) {
  const std::vector<float> reference = ramp(16);
  std::vector<float> candidate = reference;
  candidate[1] += 1;
  candidate[4] -= 2;
  candidate[10] += 100;
  candidate[15] = std::nanf("");
  const Plane plane = PlaneLayout({4, 4}, std::nullopt).cut(reference, candidate, 0, 2);
  // The first cell has the least value.
  EXPECT_THAT(plane.reference, ElementsAre(0, 2, 8, 15));
  EXPECT_THAT(plane.candidate, ElementsAre(0, 2, 8, IsNan()));
  candidate[15] = candidate[10] = 15;
  candidate[4] = -20;
  EXPECT_EQ(PlaneLayout({4, 4}, std::nullopt).cut(reference, candidate, 0, 2).candidate[0], -20);
}

TEST(PlaneLayout, AReducedPlaneKeepsAnOutlierWithoutAnError) {
  std::vector<float> reference(16, 1);
  std::vector<float> candidate(16, 2);
  reference[7] = candidate[7] = 192;
  const Plane plane = PlaneLayout({4, 4}, std::nullopt).cut(reference, candidate, 0, 2);
  EXPECT_THAT(plane.reference, ElementsAre(1, 192, 1, 1));
  EXPECT_EQ(plane.range, (Range{1, 192}));
}

Analysis with_planes(std::initializer_list<double> isolated_db) {
  Analysis analysis;
  for (const double db : isolated_db) {
    LayerResult& layer = analysis.layers.emplace_back(layer_at(std::to_string(db), db, db));
    layer.isolated_excerpts = {std::vector(3, Plane{.reference = ramp(900)}), {WorstElement()}};
  }
  return analysis;
}

std::vector<size_t> planes_left(Analysis analysis, size_t planes) {
  trim_excerpts(analysis, planes * 1000);
  std::vector<size_t> counts;
  for (const LayerResult& layer : analysis.layers) {
    const Excerpts& excerpts = layer.isolated_excerpts;
    EXPECT_EQ(excerpts.worst_elements.empty(), excerpts.planes.empty());
    counts.push_back(excerpts.planes.size());
  }
  return counts;
}

TEST(TrimExcerpts, TheWorstLayersKeepTheMost) {
  const Analysis analysis = with_planes({40, 5, 30});
  EXPECT_THAT(planes_left(analysis, 9), ElementsAre(3, 3, 3));
  EXPECT_THAT(planes_left(analysis, 4), ElementsAre(1, 2, 1));
  EXPECT_THAT(planes_left(analysis, 2), ElementsAre(0, 1, 1));
}

}  // namespace
}  // namespace quantscope
