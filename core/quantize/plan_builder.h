#pragma once

#include <optional>

#include "core/quantize/layout.h"
#include "core/quantize/plan.h"
#include "core/samples/sample_set.h"

namespace quantscope::quantize {

/// Carries out plan, and leaves the rest of the model as it is. The same plan on the
/// same samples give the same model.
class PlanBuilder {
 public:
  /// The samples fit the models; without them, only what needs no data can be done. `target` may
  /// be null. The arguments must outlive the builder.
  PlanBuilder(const ModelPair& models, const SampleSet* samples, const targets::Target* target,
              const Host& host);

  /// Of the exact model, gathered on first use.
  const calibrate::Statistics& statistics();

  /// A model with the models's tensors and nodes, and the exact one that it rounds.
  struct Draft {
    EncodedModel encoded;
    Rescaled source;
  };
  /// All but `settling`'s last step, which may add nodes.
  Draft draft(const QuantPlan& plan);
  /// With the given model's inputs and outputs of codes.
  EncodedModel amended(const QuantPlan& plan);

 private:
  /// Up to `rounding`: the costly part, which does not depend on the activations' widths.
  const Draft& fitted(QuantPlan plan);
  void equalize_channels(const QuantPlan& plan, Draft& draft);
  void choose_ranges(const QuantPlan& plan, Draft& draft);
  void encode_weights(const QuantPlan& plan, Draft& draft) const;
  void fit_weights(const QuantPlan& plan, Draft& draft);
  void raise_precision(const QuantPlan& plan, Draft& draft);
  void encode_biases(Draft& draft) const;
  Encoding range_for(const RangeGroup& group, calibrate::Method method, ElementType codes,
                     const align::Gains& gains);

  const ModelPair& models_;
  const SampleSet* samples_;
  const targets::Target* target_;
  const Host& host_;
  bool has_seven_bits_;
  std::optional<calibrate::Statistics> statistics_;
  std::optional<calibrate::Importance> importance_;
  std::optional<std::pair<QuantPlan, Draft>> last_fitted_;
  std::optional<std::pair<QuantPlan, Draft>> last_rounded_;
};

}  // namespace quantscope::quantize
