// What the causes look at, and what they answer.

#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/analysis/analysis.h"
#include "core/calibrate/statistics.h"
#include "core/diagnose/token_peaks.h"
#include "core/graph/graph_index.h"
#include "core/quantize/plan.h"
#include "core/targets/target.h"

namespace quantscope::diagnose {

/// How the encoding that some activations share suits their values in the exact model.
struct RangeFit {
  const quantize::RangeGroup* group = nullptr;
  size_t layer = 0;  ///< of the first of them
  double step = 0;
  Range reach;         ///< of the codes
  Range extent;        ///< of the values that the readers can tell apart
  Range bulk;          ///< of all but 0.01% of them at each end
  double clipped = 0;  ///< their share
  /// Mean squared errors.
  double clipping_noise = 0;
  double rounding_noise = 0;
  /// By how many times the codes may reach too far and be no coarser, as floating-point ones can.
  double free_reach = 1;

  bool clips() const { return clipping_noise > 2 * rounding_noise; }
  /// How many times further the codes reach than any value, and than is free.
  double excess() const;
  bool is_too_wide() const { return excess() >= 2; }
  /// Whether another range would do little for it.
  bool is_suitable() const { return !clips() && !is_too_wide(); }
};

struct Suspect {
  size_t layer = 0;
  std::string evidence;            ///< a sentence or two, with figures
  std::vector<size_t> companions;  ///< layers that need its remedy too
};

struct CauseContext {
  const quantize::EditablePair& models;
  const Model& quantized;
  const targets::Target* target = nullptr;
  bool fusion = false;
  bool has_reference = false;
  GraphIndex index{models.graph()};
  // Without data, these are null or empty.
  const Analysis* analysis = nullptr;
  ByName<const LayerResult*> rows;
  const calibrate::Statistics* statistics = nullptr;
  std::vector<RangeFit> fits;
  std::vector<double> impacts;  ///< by layer, as noise over signal; 0 if not measured
  ByName<TokenPeaks> token_peaks;

  const Graph& graph() const { return models.graph(); }
  const quantize::PairedLayer& layer(size_t at) const { return models.layers[at]; }
  /// Null if the comparison has none.
  const LayerResult* row_of(size_t at) const;
  /// Null if it was not observed.
  const calibrate::TensorStatistics* seen(const std::string& tensor) const;
  /// What the ladder loses from the model as ONNX defines it to the target or the device, if that
  /// is more than chance.
  std::optional<Change> loss_at(std::string_view stage) const;
  /// Whether so many ranges are a third of all, and more than a few.
  bool is_widespread(size_t ranges) const { return ranges >= 3 && 3 * ranges >= fits.size(); }

  /// Those that get a layer's values merely moved, and round them again.
  std::vector<size_t> layers_moved_to(size_t at) const;
  /// The layers that have any, the worst first.
  std::vector<size_t> by_impact() const;
  /// How many layers count as few in this model.
  size_t few_layers() const;
  /// Whether few layers have half of all impact.
  bool is_concentrated() const;
  /// Whether one range clips far more than is usual in this model, and has most of the impact.
  bool clips_in_one_place() const;
  /// "at 12.3 dB"
  std::string impact_text(size_t layer) const;
  /// By the comparison's figures, which are those of the target or the device.
  void sort_by_isolated_error(std::vector<Suspect>& suspects) const;
};

std::vector<RangeFit> fit_ranges(const quantize::EditablePair& models,
                                 const calibrate::Statistics& statistics);
struct Fix {
  std::vector<quantize::EditKind> kinds;
  bool everywhere = false;  ///< rather than at the suspects
};

/// A cause whose signature was seen, before any remedy has been tried.
struct Hypothesis {
  std::vector<Suspect> suspects;
  std::vector<Fix> fixes;  ///< the smallest first
  /// If the cause is global, its evidence, in place of the suspects' own.
  std::string global_evidence;
  std::string advice;  ///< beside the remedy
  /// False for a fault of the target or the device, on which impact is not measured. The cause must
  /// then put its worst suspects first itself.
  bool shows_in_impact = true;
  /// Each suspect is certainly at fault, so all get the remedy, even where other noise hides its
  /// gain.
  bool is_certain = false;
};

/// "−2.12 to 2.64"
std::string range_text(Range range);
inline double width_of(Range range) { return range.max - range.min; }

}  // namespace quantscope::diagnose
