#pragma once

#include <algorithm>
#include <cstddef>
#include <iterator>
#include <set>
#include <vector>

namespace quantscope::align {

/// The layers or steps that are `wanted`, and reached from one along `edges` through those that
/// are not. The nearest come first.
template <typename Vertex>
std::vector<size_t> nearest(const std::vector<Vertex>& graph, size_t from,
                            std::vector<size_t> Vertex::* edges, size_t most, const auto& wanted) {
  std::vector<size_t> found;
  std::set<size_t> seen;
  std::vector<size_t> open = graph[from].*edges;
  for (size_t i = 0; i < open.size() && found.size() < most; ++i) {
    const size_t vertex = open[i];
    if (!seen.insert(vertex).second) continue;
    if (wanted(vertex)) {
      found.push_back(vertex);
    } else {
      std::ranges::copy(graph[vertex].*edges, std::back_inserter(open));
    }
  }
  return found;
}

}  // namespace quantscope::align
