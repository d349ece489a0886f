#pragma once

#include <memory>
#include <optional>
#include <utility>

#include "core/calibrate/importance.h"
#include "core/quantize/pair_with_factors.h"
#include "core/samples/sample_set.h"

namespace quantscope::quantize {

/// A plan's model before a target has the last word. It has the pair's tensors and nodes, and
/// any factors that it added.
struct Draft {
  EncodedModel encoded;
  Rescaled source;  ///< the float model that it stands for
  size_t balanced_layers = 0;
  size_t corrected_layers = 0;
  std::vector<std::string> widened_weights;  ///< with coarser scales, so that a bias fits 32 bits
  std::vector<std::string> float_biases;     ///< that do not fit even so
};

/// Carries out plans, and leaves the rest of the model as it is. The same plan on the same samples
/// gives the same model, which is why a finding's flags give the model that was measured.
class PlanBuilder {
 public:
  /// The samples fit the pair's models; without them, only edits that need no data can be made.
  /// `target` may be null. The pair, the target and the host must outlive the builder.
  PlanBuilder(const EditablePair& models, std::optional<SampleSet> samples,
              const targets::Target* target, const Host& host);

  /// Of the exact model. They are gathered on first use, unless they were set.
  const calibrate::Statistics& statistics();
  /// Ranges follow `for_ranges`, and all else is fitted to `fitted`. Both must outlive the builder.
  void set_statistics(const calibrate::Statistics& fitted, const calibrate::Statistics& for_ranges);

  Draft draft(const QuantPlan& plan);
  /// The finished model: with the given one's inputs and outputs of codes, and settled if the plan
  /// says so, which may add nodes.
  EncodedModel build(const QuantPlan& plan) { return finish(draft(plan).encoded, plan); }
  EncodedModel finish(EncodedModel draft, const QuantPlan& plan) const;
  /// The layers that compute anything else with the plan than in the given model.
  std::vector<size_t> changed_by(const QuantPlan& plan);

 private:
  struct WithFactors;
  template <typename Result>
  using Memo = std::optional<std::pair<QuantPlan, Result>>;

  /// For the plan's first kind of edit that adds nodes. Null if it has none.
  WithFactors* with_factors(const QuantPlan& whole);
  PairWithFactors with_gate_factors(const QuantPlan& plan);
  /// Up to `rounding`: the costly part, which does not depend on the activations' widths.
  const Draft& fitted(const QuantPlan& whole);
  const Rescaled& equalized(const QuantPlan& whole);
  QuantLayout inferred_layout(const QuantPlan& plan, QuantizeSettings& settings);
  void choose_ranges(const QuantPlan& plan, Draft& draft);
  void encode_operands(const PairedLayer& layer, Draft& draft) const;
  QuantizeSettings settings_for_weights(const QuantPlan& plan, size_t at) const;
  void encode_weights(const QuantPlan& plan, Draft& draft) const;
  void adjust_weights(const QuantPlan& plan, Draft& draft);
  void round_weights(const QuantPlan& plan, EditKind kind, Draft& draft);
  void raise_precision(const QuantPlan& plan, Draft& draft);
  void encode_biases(Draft& draft) const;

  /// For codes like these.
  Grid activation_grid(const Encoding& like) const;
  Grid grid_of_weights(const QuantPlan& plan, size_t at, const Encoding& encoding) const;
  /// `statistics` must have been called.
  Encoding range_for(const RangeGroup& group, calibrate::RangeRule rule, const Encoding& like,
                     const align::Gains& gains) const;

  const EditablePair& models_;
  std::optional<SampleSet> samples_;
  const targets::Target* target_;
  const Host& host_;
  std::optional<calibrate::Statistics> gathered_;
  std::optional<calibrate::Importance> importance_;  ///< unless the pair's layout has it
  const calibrate::Statistics* fitted_ = nullptr;
  const calibrate::Statistics* for_ranges_ = nullptr;
  Memo<std::shared_ptr<WithFactors>> last_with_factors_;
  Memo<Rescaled> last_equalized_;
  Memo<Draft> last_fitted_;
  Memo<Draft> last_rounded_;
};

/// The layers that compute anything else in a draft than in another, or in the given model.
std::vector<size_t> changed_layers(const EditablePair& models, const EncodedModel& before,
                                   const EncodedModel& after);

}  // namespace quantscope::quantize
