#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/analysis/analysis.h"
#include "core/base/host.h"
#include "core/dumps/match/dump_map.h"
#include "core/dumps/match/reading.h"
#include "core/dumps/match/stepped_model.h"
#include "core/dumps/match/thresholds.h"
#include "core/samples/samples.h"

namespace quantscope::dumps {

/// How far a file's scale and zero point can be relied on.
enum class ScaleEvidence : uint8_t {
  firm,       ///< stated, or fitted to known values, or confirmed by a bias or a curve
  overruled,  ///< set by a reader against its fit, which shows that its operands' may be wrong
  inherited,  ///< fitted to values that may all be off by one factor
  weak,       ///< fitted poorly to few elements, which follow from few
  none,       ///< fitted to few elements, behind an unpaired file or rescaled channels
};

/// The file that holds a step.
struct StepFile {
  const DumpTensor* dumped = nullptr;  ///< in the first sample
  Reading reading;
  bool is_fitted = false;  ///< its encoding
  /// By how much that may be off: as a share of each value, and in codes.
  double scale_tolerance = 0;
  double zero_point_tolerance = 0;
  ScaleEvidence evidence = ScaleEvidence::firm;
  /// What a side file says of floats, which may or may not lie on that grid.
  std::optional<Encoding> listed;
  bool is_rescaled = false;  ///< its channels have gains, which the next layers undo
  MatchMethod method = MatchMethod::value;
  DumpMatch described;
  /// The model's encoding, if the device keeps the others and has another one here.
  std::optional<Encoding> departs_from;
};

/// Which file of a dump holds which tensor of a model.
struct DumpAlignment {
  // By step.
  std::vector<std::optional<StepFile>> files;
  std::vector<Shape> shapes;
  std::vector<std::optional<size_t>> channel_axes;

  TensorMap inputs;           ///< of the first sample
  bool is_quantized = false;  ///< the device's run, rather than one in floats
  /// Files that could have held a layer's result and are not paired, each with the reason.
  std::vector<Unmatched> unpaired;
  /// Those of them that may hold a fault: of a layer without a file, or of another sample or run.
  std::vector<Unmatched> unchecked;
  /// The share of elements that are off in the first layer with a file, if it ran on the data.
  double wrong_on_data = 1;
};

/// Pairs the dump's first sample. Without `data`, which is decoded, the inputs come from the dump.
/// Throws InputError, and RuntimeError if the model fails on those inputs.
DumpAlignment align_dump(const SteppedModel& model, std::span<const InputSpec> inputs,
                         const Dump& dump, const DumpMap& map, const TensorMap* data,
                         Progress& progress);

}  // namespace quantscope::dumps
