#include "core/report/graph_layout.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>

namespace quantscope::report {
namespace {

using Inputs = std::vector<std::vector<size_t>>;

constexpr Widths kWidths = {.node = 100, .lane = 10};
constexpr double kSlack = 1e-6;

/// Each rank's nodes and lanes, as their left and right edges.
std::vector<std::vector<std::pair<double, double>>> spans_of(const GraphLayout& layout) {
  std::vector<std::vector<std::pair<double, double>>> ranks(layout.ranks);
  for (const GraphLayout::Place& place : layout.nodes) {
    ranks.at(place.rank).emplace_back(place.x - kWidths.node / 2, place.x + kWidths.node / 2);
    for (size_t rank = place.rank; const double x : place.lane) {
      ranks.at(++rank).emplace_back(x - kWidths.lane / 2, x + kWidths.lane / 2);
    }
  }
  for (auto& spans : ranks) std::ranges::sort(spans);
  return ranks;
}

TEST(GraphLayout, EdgesPointDownAndNothingOverlaps) {
  std::mt19937 random(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp,bugprone-random-generator-seed)
  Inputs inputs(300);
  for (size_t node = 1; node < inputs.size(); ++node) {
    for (size_t edges = random() % 4; edges > 0; --edges) {
      inputs[node].push_back(node - 1 - random() % std::min<size_t>(node, 30));
    }
  }
  const GraphLayout layout = lay_out(inputs, kWidths);
  for (size_t node = 0; node < inputs.size(); ++node) {
    for (const size_t input : inputs[node]) {
      const GraphLayout::Place& from = layout.nodes[input];
      EXPECT_LT(from.rank, layout.nodes[node].rank);
      EXPECT_GE(from.rank + from.lane.size() + 1, layout.nodes[node].rank);
    }
  }
  for (const auto& spans : spans_of(layout)) {
    double edge = 0;
    for (const auto& [left, right] : spans) EXPECT_LE(std::exchange(edge, right), left + kSlack);
    EXPECT_LE(edge, layout.width + kSlack);
  }
}

TEST(GraphLayout, AChainStaysStraightBesideItsSkipConnection) {
  const GraphLayout layout = lay_out(Inputs{{}, {0}, {1}, {2, 0}}, kWidths);
  for (const GraphLayout::Place& place : layout.nodes) EXPECT_NEAR(place.x, layout.nodes[0].x, 1);
  EXPECT_EQ(layout.nodes[0].lane.size(), 2);
}

TEST(GraphLayout, BranchesDoNotCross) {
  // The branches' second nodes come in the other order than their first.
  const GraphLayout layout = lay_out(Inputs{{}, {0}, {0}, {2}, {1}, {3, 4}}, kWidths);
  EXPECT_NEAR(layout.nodes[1].x, layout.nodes[4].x, kSlack);
  EXPECT_NEAR(layout.nodes[2].x, layout.nodes[3].x, kSlack);
}

TEST(GraphLayout, AnInputLiesJustAboveItsReader) {
  EXPECT_EQ(lay_out(Inputs{{}, {}, {0}, {2}, {3, 1}}, kWidths).nodes[1].rank, 2);
  EXPECT_EQ(lay_out({}, kWidths).ranks, 0);
}

TEST(GraphLayout, TheLongestEdgesGoWithoutLanesWhereThereAreTooMany) {
  Inputs inputs(1000);
  for (size_t node = 1; node < inputs.size(); ++node) {
    inputs[node].push_back(node - 1);
    inputs.back().push_back(node - 1);
  }
  const GraphLayout layout = lay_out(inputs, kWidths);
  EXPECT_TRUE(layout.nodes[0].lane.empty());
  EXPECT_EQ(layout.nodes[900].lane.size(), 98);
}

}  // namespace
}  // namespace quantscope::report
