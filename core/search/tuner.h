#pragma once

#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "core/analysis/judging/gate.h"
#include "core/search/context.h"

namespace quantscope::search {

/// A model that the search may end with.
struct TunedModel {
  EncodedModel model;
  quantize::QuantPlan plan;
  std::optional<quantize::Format> format;  ///< if it was quantized anew to that instead
  Score score;
  size_t attempt = 0;  ///< its place on the curve
};

/// Tries remedies from the cheapest to the most expensive until the goal is met. A Cancelled from
/// the host may end it at any time, and leaves the best so far.
class Tuner {
 public:
  /// What a result may use besides static integers and what the given model has.
  struct Formats {
    bool float_layers = false;
    bool dynamic = false;
    bool float16 = false;
  };

  struct Terms {
    Gate goal;
    quantize::QuantPlan fixed;  ///< part of every attempt
    double most_wide_share = 1;
    Formats allowed;
    /// Makes the dynamic or the float16 model.
    std::function<EncodedModel(quantize::Format)> quantize_anew;
    /// Hears of each model as it joins the curve.
    std::function<void(const Attempt&, const TunedModel&)> on_attempt;
  };

  /// Scores the model as given, on the evaluator's samples. Impact is measured on `samples`, which
  /// fit the reference. The search, the evaluator and the host must outlive it.
  Tuner(Terms terms, SearchContext& search, const Evaluator& evaluator, const SampleSet& samples,
        const Host& host);

  void run();

  const TunedModel& best() const { return best_; }
  /// With the best one marked.
  std::vector<Attempt> curve() const;

 private:
  /// A model that only just meets the goal on these samples would miss it on half of all others.
  enum class Standing : uint8_t { missed, met, met_with_room };

  /// From a perfect agreement or accuracy. One model's count of wrong answers is much up to chance,
  /// so those of all with a like SQNR are pooled, in proportion to their noise.
  double expected_shortfall(double sqnr_db) const;
  Standing standing_of(const Score& score) const;
  bool is_done() const { return standing_of(best_.score) != Standing::missed; }
  std::optional<TunedModel> attempt(const std::string& step, const quantize::QuantPlan& added,
                                    const quantize::QuantPlan& base);
  TunedModel record(std::string step, std::string summary, TunedModel tried);
  void keep(TunedModel tried);
  void keep_if_more_accurate(const TunedModel& tried);

  void try_free(const std::string& step, const quantize::QuantPlan& added);
  bool weights_matter();
  /// Keeps the least of the levels that meets the goal, and returns the number of levels up to that
  /// one.
  size_t upgrade(const std::string& step, std::span<const quantize::QuantPlan> levels,
                 const quantize::QuantPlan& base);
  void raise_precision(bool is_rounded);
  void quantize_anew(const std::string& step, quantize::Format format);

  Terms terms_;
  SearchContext& search_;
  const Evaluator& evaluator_;
  SampleSet samples_;       ///< with the models' inputs
  TensorMap timed_inputs_;  ///< on which costs are measured
  const Host& host_;
  std::vector<Attempt> curve_;
  TunedModel best_;
};

}  // namespace quantscope::search
