#pragma once

#include <string>
#include <vector>

#include "core/calibrate/statistics.h"

namespace quantscope::calibrate {

/// An estimate of how much noise at the outputs follows from noise of variance 1 in each channel of
/// each tensor. It is worked back from the outputs as if all noise were independent, which is
/// rough between distant layers but good between the channels of one.
class Importance {
 public:
  Importance(const Graph& graph, const Statistics& statistics);

  /// Evenly spread where it is not known by channel. None is 0.
  std::vector<double> of(const std::string& tensor, size_t channels) const;

 private:
  void pass_back(const Node& node, const GraphIndex& index, const Statistics& statistics);
  void pass_back_through_concat(const Node& node, const Statistics& statistics);
  std::vector<double> spread(const std::string& tensor, size_t channels) const;
  void add(const std::string& tensor, const std::vector<double>& more);

  ByName<std::vector<double>> by_tensor_;  ///< a single figure is the total
};

}  // namespace quantscope::calibrate
