#pragma once

#include <vector>

#include "core/dumps/match/dump_alignment.h"
#include "core/metrics/metric.h"

// Turns a dump's alignment into the rows, notes and map of an analysis.

namespace quantscope::dumps {

/// The steps that get a row: of each layer, the last that has a file.
class DumpRows {
 public:
  DumpRows(const SteppedModel& model, std::vector<bool> has_file);

  bool is_row(size_t step) const { return row_of_[step] == step; }

  /// The step whose file has this one's values: its own, or the one that it only rearranges.
  std::optional<size_t> holder_of(size_t step) const;

  /// Without measurements.
  LayerResult describe(size_t step, const DumpAlignment& alignment) const;
  /// The layers that have no file, each with the row that covers it.
  std::vector<Unmatched> layers_without_file() const;
  /// The files of steps that count as having none here.
  std::vector<Unmatched> spare_files(const DumpAlignment& alignment) const;
  std::vector<std::string> notes() const;

 private:
  std::vector<size_t> nearest_rows(size_t from, std::vector<size_t> Step::* edges,
                                   size_t most) const;

  const SteppedModel& model_;
  std::vector<std::optional<size_t>> row_of_;
};

/// Which steps have a file.
std::vector<bool> paired_steps(const DumpAlignment& alignment);
/// A line for each file that is paired, and for each that could have been.
std::vector<MapEntry> map_of(const SteppedModel& model, const DumpAlignment& alignment);
/// The operator that computes a step's values, past those that only move or convert them.
std::string_view computing_op(const SteppedModel& model, size_t step);

}  // namespace quantscope::dumps
