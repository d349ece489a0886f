#pragma once

#include <cstddef>
#include <span>
#include <vector>

namespace quantscope::report {

/// A graph in ranks from top to bottom, with every edge pointing down.
struct GraphLayout {
  struct Place {
    size_t rank = 0;
    double x = 0;  ///< of its centre
    /// Its edges to ranks further down share a lane: this has its x in each rank that it passes.
    /// Empty if the graph has too many long edges to give each one.
    std::vector<double> lane;
  };

  std::vector<Place> nodes;
  size_t ranks = 0;
  double width = 0;  ///< everything lies from 0 to this
};

/// The room that each takes in its rank, with its margins.
struct Widths {
  double node;
  double lane;
};

/// `inputs` lists for each node the earlier nodes that feed it. Time and memory are linear in the
/// nodes and lanes.
GraphLayout lay_out(std::span<const std::vector<size_t>> inputs, Widths widths);

}  // namespace quantscope::report
