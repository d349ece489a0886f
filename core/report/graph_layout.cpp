#include "core/report/graph_layout.h"

#include <algorithm>
#include <cstdint>
#include <limits>
#include <numeric>
#include <ranges>

namespace quantscope::report {
namespace {

constexpr int kSweeps = 3;
constexpr size_t kMostLanePoints = 200'000;
/// Lanes give way to nodes, which keeps a chain straight beside its skip connections.
constexpr double kLaneWeight = 1e-3;

/// A node, or a lane's point in one rank. The nodes come first, under their own indices.
struct Item {
  bool is_node = true;
  double x = 0;
  std::vector<size_t> above;
  std::vector<size_t> below;
};

/// Each node below all that feed it, and one that nothing feeds just above its first reader.
std::vector<size_t> find_ranks(std::span<const std::vector<size_t>> inputs) {
  std::vector<size_t> ranks(inputs.size());
  std::vector<size_t> first_reader(inputs.size(), SIZE_MAX);
  for (size_t node = 0; node < inputs.size(); ++node) {
    for (const size_t input : inputs[node]) ranks[node] = std::max(ranks[node], ranks[input] + 1);
    for (const size_t input : inputs[node]) {
      first_reader[input] = std::min(first_reader[input], ranks[node]);
    }
  }
  for (size_t node = 0; node < inputs.size(); ++node) {
    if (inputs[node].empty() && first_reader[node] != SIZE_MAX)
      ranks[node] = first_reader[node] - 1;
  }
  return ranks;
}

/// Sugiyama's method: ranks, a point for each edge in each rank that it crosses, and then sweeps
/// that move every item towards its neighbours.
class Layouter {
 public:
  Layouter(std::span<const std::vector<size_t>> inputs, Widths widths)
      : widths_(widths), ranks_(find_ranks(inputs)), items_(inputs.size()), lanes_(inputs.size()) {
    rows_.resize(inputs.empty() ? 0 : std::ranges::max(ranks_) + 1);
    for (size_t node = 0; node < inputs.size(); ++node) rows_[ranks_[node]].push_back(node);
    add_lanes(inputs);
    for (size_t node = 0; node < inputs.size(); ++node) {
      for (const size_t input : inputs[node]) {
        const size_t crossed = ranks_[node] - ranks_[input] - 1;
        const bool is_direct = crossed == 0 || lanes_[input].empty();
        connect(is_direct ? input : lanes_[input][crossed - 1], node);
      }
    }
  }

  GraphLayout run() && {
    for (int sweep = 0; sweep < kSweeps; ++sweep) {
      for (std::vector<size_t>& row : rows_) arrange(row, &Item::above);
      for (std::vector<size_t>& row : rows_ | std::views::reverse) arrange(row, &Item::below);
    }
    for (std::vector<size_t>& row : rows_) arrange(row, &Item::above);

    double left = std::numeric_limits<double>::max();
    for (const Item& item : items_) left = std::min(left, item.x - width_of(item) / 2);
    GraphLayout layout{.ranks = rows_.size()};
    for (const Item& item : items_) {
      layout.width = std::max(layout.width, item.x + width_of(item) / 2 - left);
    }
    for (size_t node = 0; node < ranks_.size(); ++node) {
      GraphLayout::Place& place = layout.nodes.emplace_back(ranks_[node], items_[node].x - left);
      for (const size_t point : lanes_[node]) place.lane.push_back(items_[point].x - left);
    }
    return layout;
  }

 private:
  double width_of(const Item& item) const { return item.is_node ? widths_.node : widths_.lane; }

  void connect(size_t upper, size_t lower) {
    items_[upper].below.push_back(lower);
    items_[lower].above.push_back(upper);
  }

  void add_lanes(std::span<const std::vector<size_t>> inputs) {
    std::vector<size_t> lengths(inputs.size());
    for (size_t node = 0; node < inputs.size(); ++node) {
      for (const size_t input : inputs[node]) {
        lengths[input] = std::max(lengths[input], ranks_[node] - ranks_[input] - 1);
      }
    }
    std::vector<size_t> shortest_first(inputs.size());
    std::iota(shortest_first.begin(), shortest_first.end(), 0);
    std::ranges::stable_sort(shortest_first, {}, [&](size_t node) { return lengths[node]; });
    for (const size_t node : shortest_first) {
      if (items_.size() + lengths[node] > inputs.size() + kMostLanePoints) break;
      for (size_t step = 1, last = node; step <= lengths[node]; ++step) {
        const size_t point = items_.size();
        items_.push_back({.is_node = false});
        rows_[ranks_[node] + step].push_back(point);
        lanes_[node].push_back(point);
        connect(last, point);
        last = point;
      }
    }
  }

  double weight_of(size_t item) const { return items_[item].is_node ? 1 : kLaneWeight; }

  /// A node follows its neighbouring nodes, and a lane itself.
  double preferred_x(const Item& item, const std::vector<size_t>& neighbours) const {
    double sum = 0;
    double weights = 0;
    for (const size_t neighbour : neighbours) {
      const double weight = items_[neighbour].is_node == item.is_node ? 1 : kLaneWeight;
      sum += weight * items_[neighbour].x;
      weights += weight;
    }
    return neighbours.empty() ? item.x : sum / weights;
  }

  /// Puts the items as near to their preferred positions as they can be without overlapping:
  /// isotonic regression, in which items that would collide are pooled into a block that moves as
  /// one.
  void arrange(std::vector<size_t>& row, std::vector<size_t> Item::* neighbours) {
    for (const size_t index : row)
      items_[index].x = preferred_x(items_[index], items_[index].*neighbours);
    std::ranges::stable_sort(row, {}, [&](size_t index) { return items_[index].x; });

    struct Block {
      double moment;
      double weight;
      size_t items;
      double shift() const { return moment / weight; }
    };
    std::vector<Block> blocks;
    double packed = 0;
    for (const size_t index : row) {
      Item& item = items_[index];
      const double centre = packed + width_of(item) / 2;
      Block block = {weight_of(index) * (item.x - centre), weight_of(index), 1};
      for (; !blocks.empty() && blocks.back().shift() > block.shift(); blocks.pop_back()) {
        const Block& last = blocks.back();
        block = {last.moment + block.moment, last.weight + block.weight, last.items + block.items};
      }
      blocks.push_back(block);
      item.x = centre;
      packed += width_of(item);
    }
    auto next = row.begin();
    for (const Block& block : blocks) {
      for (size_t i = 0; i < block.items; ++i) items_[*next++].x += block.shift();
    }
  }

  Widths widths_;
  std::vector<size_t> ranks_;
  std::vector<Item> items_;
  std::vector<std::vector<size_t>> lanes_;  ///< each node's points
  std::vector<std::vector<size_t>> rows_;   ///< each rank's items, from left to right
};

}  // namespace

GraphLayout lay_out(std::span<const std::vector<size_t>> inputs, Widths widths) {
  return Layouter(inputs, widths).run();
}

}  // namespace quantscope::report
