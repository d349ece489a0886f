#pragma once

#include <optional>
#include <string>

#include "core/encodings/lifting/lift.h"
#include "core/metrics/excerpt_tally.h"
#include "core/metrics/pair_tally.h"

namespace quantscope::metrics {

/// One sample's tensors at a layer.
struct LayerTensors {
  Tensor reference;
  Tensor rescaled;  ///< the reference's, with the candidate's gains
  Tensor tapped;    ///< the candidate's as it came, which may be codes
  Tensor candidate;
  std::optional<Tensor> isolated;
  std::string isolated_missing;  ///< why, if there is none
  /// What `isolated` is held against, if not the reference: its layer on the candidate's inputs.
  std::optional<Tensor> replayed;
};

/// A layer's tensors in a sample that was run again.
struct RecomputedLayer {
  std::string sample_name;
  std::optional<size_t> channel_axis;
  LayerTensors tensors;
};

/// One row of the analysis, in the making.
class LayerTally {
 public:
  /// `row` holds all but the measurements, and is one of about `rows`.
  LayerTally(LayerResult row, std::optional<size_t> channel_axis, const Stored& stored,
             size_t rows);

  const std::string& tensor() const { return row_.tensor; }
  void add(SampleId sample, const LayerTensors& tensors);
  void append(LayerTally later);
  /// The measurements alone.
  void pack(Packer& packer);
  /// The samples that were left out, as the sides' shapes differed.
  size_t shape_mismatches() const { return shape_mismatches_; }
  LayerResult result() const;
  /// Makes the sample's values in the worst channel the first planes of that result.
  void lead_with(SampleId sample, const LayerTensors& tensors, LayerResult& result) const;

 private:
  LayerResult row_;
  PairTally accumulated_;
  ErrorTally isolated_;
  ExcerptTally accumulated_excerpts_;
  ExcerptTally isolated_excerpts_;
  size_t shape_mismatches_ = 0;
};

}  // namespace quantscope::metrics
