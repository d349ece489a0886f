#pragma once

#include <optional>

#include "core/quantize/blueprint.h"
#include "core/quantize/calibration_set.h"
#include "core/remedies/amendments.h"

namespace quantscope {

/// Carries out amendments, and leaves the rest of the model as it is. The same amendments on the
/// same samples give the same model.
class Amender {
 public:
  /// The samples fit the specimen; without them, only what needs no data can be done. `target` may
  /// be null. The arguments must outlive the amender.
  Amender(const Specimen& specimen, const CalibrationSet* samples, const Target* target,
          const Host& host);

  /// Of the exact model, gathered on first use.
  const Statistics& statistics();

  /// A model with the specimen's tensors and nodes, and the exact one that it rounds.
  struct Draft {
    EncodedModel encoded;
    Rescaled source;
  };
  /// All but `settling`'s last step, which may add nodes.
  Draft draft(const Amendments& amendments);
  /// With the given model's inputs and outputs of codes.
  EncodedModel amended(const Amendments& amendments);

 private:
  /// Up to `rounding`: the costly part, which does not depend on the activations' widths.
  const Draft& fitted(Amendments amendments);
  void equalize_channels(const Amendments& amendments, Draft& draft);
  void choose_ranges(const Amendments& amendments, Draft& draft);
  void encode_weights(const Amendments& amendments, Draft& draft) const;
  void fit_weights(const Amendments& amendments, Draft& draft);
  void raise_precision(const Amendments& amendments, Draft& draft);
  void encode_biases(Draft& draft) const;
  Encoding range_for(const RangeGroup& group, Method method, ElementType codes, const Gains& gains);

  const Specimen& specimen_;
  const CalibrationSet* samples_;
  const Target* target_;
  const Host& host_;
  bool has_seven_bits_;
  std::optional<Statistics> statistics_;
  std::optional<Importance> importance_;
  std::optional<std::pair<Amendments, Draft>> last_fitted_;
  std::optional<std::pair<Amendments, Draft>> last_rounded_;
};

}  // namespace quantscope
