// The layers with weights are sorted into levels, by how many more of them lie on the longest way
// to an output. A level is described by the shapes of its weights. Where these descriptions repeat
// with some period, each period is a block. Every other layer goes with the latest level before it.

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "core/graph/transformer/structure.h"

namespace quantscope::inline graph {
namespace {

/// A decoder's block has six levels, and one with convolutions between its attentions a few more.
constexpr size_t kLongestPeriod = 32;

/// For each layer with weights, its level from 1 on. Others have 0.
std::vector<size_t> levels_of(const std::vector<Layer>& layers, const Graph& lifted) {
  std::vector<size_t> height(layers.size());
  size_t top = 0;
  for (size_t at = layers.size(); at-- > 0;) {
    std::multiset<size_t> of_products;
    for (const size_t reader : layers[at].readers) {
      height[at] = std::max(height[at], height[reader]);
      if (weight_shape_of(layers[reader], lifted)) of_products.insert(height[reader]);
    }
    // An encoder gives keys and values to each block of its decoder, and goes before all of them.
    if (of_products.size() >= 4 && *of_products.begin() != *of_products.rbegin()) height[at] = top;
    if (weight_shape_of(layers[at], lifted)) ++height[at];
    top = std::max(top, height[at]);
  }
  for (size_t at = 0; at < layers.size(); ++at)
    height[at] = weight_shape_of(layers[at], lifted) ? top + 1 - height[at] : 0;
  return height;
}

/// Levels with weights of the same shapes get the same number.
std::vector<size_t> kinds_of_levels(const std::vector<size_t>& levels,
                                    const std::vector<Layer>& layers, const Graph& lifted) {
  std::vector<std::vector<Shape>> shapes(std::ranges::max(levels) + 1);
  for (size_t at = 0; at < layers.size(); ++at) {
    if (levels[at] > 0) shapes[levels[at]].push_back(*weight_shape_of(layers[at], lifted));
  }
  std::map<std::vector<Shape>, size_t> numbers;
  std::vector<size_t> kinds;
  for (std::vector<Shape>& level : shapes) {
    std::ranges::sort(level);
    kinds.push_back(numbers.emplace(level, numbers.size()).first->second);
  }
  return kinds;
}

std::vector<std::optional<size_t>> blocks_of_levels(const std::vector<size_t>& kinds) {
  std::vector<std::optional<size_t>> blocks(kinds.size());
  size_t next_block = 0;
  for (size_t start = 1; start < kinds.size();) {
    size_t best_period = 1;
    size_t most_covered = 0;
    for (size_t period = 1; period <= kLongestPeriod; ++period) {
      size_t end = start + period;
      while (end < kinds.size() && kinds[end] == kinds[end - period]) ++end;
      const size_t repeats = (end - start) / period;
      // Two like layers in a row are usual without any block.
      if (repeats >= (period == 1 ? 3 : 2) && repeats * period > most_covered)
        std::tie(best_period, most_covered) = std::pair(period, repeats * period);
    }
    for (size_t i = 0; i < most_covered; ++i) blocks[start + i] = next_block + i / best_period;
    next_block += most_covered / best_period;
    start += std::max<size_t>(most_covered, 1);
  }
  return blocks;
}

}  // namespace

void find_blocks(std::vector<Layer>& layers, const Graph& lifted) {
  if (layers.empty()) return;
  const std::vector<size_t> own = levels_of(layers, lifted);
  const std::vector<std::optional<size_t>> blocks =
      blocks_of_levels(kinds_of_levels(own, layers, lifted));
  std::vector<size_t> levels = own;
  for (size_t at = 0; at < layers.size(); ++at) {
    for (const size_t input : layers[at].inputs) levels[at] = std::max(levels[at], levels[input]);
  }
  for (size_t at = 0; at < layers.size(); ++at) {
    // A norm that only products read opens their block, and does not end the one before.
    const std::vector<size_t>& readers = layers[layers[at].last_step.value_or(at)].readers;
    const bool opens = is_normalization(layers[at]) && !readers.empty() &&
                       std::ranges::all_of(readers, [&](size_t reader) { return own[reader] > 0; });
    layers[at].block = blocks[opens ? own[readers[0]] : levels[at]];
  }
}

}  // namespace quantscope::inline graph
