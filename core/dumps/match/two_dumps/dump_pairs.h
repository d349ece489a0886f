#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/analysis/analysis.h"
#include "core/base/host.h"
#include "core/dumps/dump.h"
#include "core/metrics/task_choice.h"
#include "core/tensor/device_layout.h"

// One dump against another, in two halves: which tensors belong together, and how they differ.

namespace quantscope::dumps {

/// One side's tensor, and what its dump does not say about reading it.
struct DumpReading {
  std::string key;                            ///< of the DumpTensor
  ElementType type = ElementType::undefined;  ///< of a headerless file
  std::optional<DeviceLayout> layout;         ///< to undo
  std::optional<Encoding> encoding;           ///< with one scale; it overrides the DumpTensor's
};

struct DumpPair {
  /// All but the measurements. What is empty of `candidate_tensor` and `dumped` is filled in.
  /// The op_type "Input" marks an input of the model.
  LayerResult row;
  DumpReading reference;
  DumpReading candidate;
  std::optional<size_t> channel_axis;
  bool is_output = false;
  bool is_weight = false;
};

struct DumpPairs {
  std::vector<DumpPair> pairs;  ///< in the order of the rows
  bool in_run_order = true;     ///< or only in that of their names
  std::vector<Unmatched> unmatched;
  std::vector<Unmatched> unchecked;          ///< those of them that may hold a fault
  std::vector<std::string> missing_outputs;  ///< known to be outputs, and without a pair
  std::vector<std::string> notes;
};

/// A line of the user's map. Each is a DumpTensor's path or key; the reference may be its name too.
/// An empty reference leaves the candidate unpaired.
struct ForcedPair {
  std::string candidate;
  std::string reference;
};

/// Pairs by path, name, value and place, in that order. Reads each tensor of one sample once.
/// Throws InputError if a forced pair names no tensor, or two of different sizes.
DumpPairs pair_dumps(const Dump& reference, const Dump& candidate,
                     std::span<const ForcedPair> forced, Progress& progress);

ModelSummary summarize_dump(const Dump& dump);

/// Every measurement over the samples that both dumps have, and no verdict yet. The result also
/// has both dumps' summaries, notes and skipped files, and the map. Codes with no known scale get
/// the other side's, or one fitted to its floats. Without a `task`, guesses it. If no output is
/// known, the last pair stands for one, or the worst if their order is unknown.
/// Throws InputError if no pair can be measured.
Analysis measure_dumps(const Dump& reference, const Dump& candidate, const DumpPairs& pairs,
                       const metrics::TaskChoice& task, const Workers& workers, Progress& progress);

}  // namespace quantscope::dumps
