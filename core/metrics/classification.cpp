// Top-1 agreement: the share of rows for which both models rank the same class first.

#include <cmath>
#include <utility>

#include "core/base/strings.h"
#include "core/graph/operators.h"
#include "core/metrics/metric.h"
#include "core/samples/text/language.h"
#include "core/samples/text/token_inputs.h"
#include "core/tensor/convert.h"

namespace quantscope::metrics {
namespace {

/// The last axis, but for the sizes of 1 that a convolutional head leaves.
size_t class_axis(const Shape& shape) {
  size_t axis = shape.size() - 1;
  while (axis > 1 && shape[axis] == 1) --axis;
  return axis;
}

/// How strongly the graph says that an output holds class scores. Embeddings and regressions have
/// a classifier's shape too.
enum class Hint : uint8_t {
  none,
  shape,  ///< the lone result of a linear layer: the values must look like logits
  name,   ///< the values must not rule it out
  certain,
};

Hint hint_of(const OutputSketch& output, size_t output_count) {
  constexpr int64_t kFewestClasses = 5;  // among fewer values, none can stand out
  const Shape& shape = output.tensor.shape();
  if (!class_count(output.tensor) || shape.size() < 2 || class_axis(shape) != 1) return Hint::none;
  if (is_one_of(output.op_type, {"Softmax", "LogSoftmax"})) return Hint::certain;
  // Sigmoids answer several questions at once, so the top one is not the whole answer.
  if (output.op_type == "Sigmoid") return Hint::none;
  if (output.is_called({"logit"})) return Hint::name;
  return output_count == 1 && is_linear(output.op_type) && shape[1] >= kFewestClasses &&
                 !output.is_called({"emb", "feat", "hidden", "state"})
             ? Hint::shape
             : Hint::none;
}

/// A trained classifier's top logit lies far above the others, which have both signs. Among normal
/// values, such as an embedding's, the greatest lies 4 deviations out in under a tenth of rows.
bool has_clear_winner(std::span<const float> row) {
  constexpr double kDeviations = 4;
  const auto [least, top] = std::ranges::minmax(row);
  double sum = -top;
  double squares = -double{top} * top;
  for (const double value : row) sum += value, squares += value * value;
  const auto others = static_cast<double>(row.size() - 1);
  const double mean = sum / others;
  const double variance = (squares - sum * mean) / (others - 1);
  return least < 0 && top - mean > kDeviations * std::sqrt(std::max(variance, 0.0));
}

/// Of one row of logits or probabilities. None if it is no such row, or holds no numbers.
std::vector<Prediction> likeliest_classes(const Tensor& output) {
  constexpr size_t kShown = 5;
  if (std::cmp_not_equal(class_count(output).value_or(0), output.size()) || output.size() == 0)
    return {};
  std::vector<float> scores = to_vector<float>(output);
  if (!std::ranges::all_of(scores, [](float score) { return std::isfinite(score); })) return {};
  if (const auto [least, top] = std::ranges::minmax(scores); least < 0 || top > 1) {
    float sum = 0;
    for (float& score : scores) sum += score = std::exp(score - top);
    for (float& score : scores) score /= sum;
  }
  std::vector<Prediction> classes;
  for (const float score : scores)
    classes.push_back({.label = std::ssize(classes), .score = score});
  std::ranges::stable_sort(classes, std::greater(), &Prediction::score);
  classes.resize(std::min(classes.size(), kShown));
  return classes;
}

class Top1Agreement final : public Metric {
 public:
  Top1Agreement(Task own, size_t output, Hint hint) : hint_(hint) {
    task = own;
    outputs = {output};
  }

  void add(const Sample& sample, std::span<const Tensor> reference,
           std::span<const Tensor> candidate) override {
    const std::vector<int64_t> expected = top_classes(reference[outputs[0]]);
    std::vector<int64_t> actual = top_classes(candidate[outputs[0]]);
    actual.resize(expected.size(), -1);
    Overlap rows{.either = expected.size()};
    for (size_t i = 0; i < expected.size(); ++i) {
      const bool agrees = expected[i] == actual[i] && expected[i] >= 0;
      rows.both += agrees ? 1 : 0;
      if (is_batch(reference[outputs[0]])) scores.add(agrees ? 1 : 0);
    }
    if (!is_batch(reference[outputs[0]]) && rows.either > 0) scores.add(rows.share(), rows.either);
    overlaps[0].both += rows.both;
    overlaps[0].either += rows.either;
    if (hint_ != Hint::certain) note_signs(reference[outputs[0]], expected);
    if (!sample.text.empty() && rows.both < rows.either) note_change(sample, expected, actual);
  }

  std::optional<Answers> answers(const Sample& /*sample*/, std::span<const Tensor> reference,
                                 std::span<const Tensor> candidate) const override {
    Answers both{{likeliest_classes(reference[outputs[0]])},
                 {likeliest_classes(candidate[outputs[0]])}};
    std::vector<Prediction>& expected = both.reference.predictions;
    std::vector<Prediction>& actual = both.candidate.predictions;
    if (expected.empty()) return std::nullopt;
    if (!actual.empty())
      expected[0].is_disputed = actual[0].is_disputed = expected[0].label != actual[0].label;
    return both;
  }

  bool is_borne_out() const override {
    // With fewer, the agreement proves nothing anyway.
    constexpr uint64_t kRowsToRuleOut = 50;
    if (hint_ == Hint::certain || !overlaps.contains(0)) return true;
    const uint64_t rows = overlaps.at(0).either;
    const auto winners = std::distance(signs.lower_bound(0), signs.end());
    // A regression's greatest value is often in one place throughout, such as a box's far edge.
    if (hint_ == Hint::name) return winners > 1 || rows < kRowsToRuleOut;
    return winners > 2 && signs.contains(kClearWinners) && 2 * signs.at(kClearWinners) > rows;
  }

 private:
  /// The other keys of `signs` are the classes that won.
  static constexpr int64_t kClearWinners = -2;

  /// Its rows are then independent trials, unlike the tokens of a sentence.
  static bool is_batch(const Tensor& output) {
    return output.rank() <= 1 || (class_count(output) && class_axis(output.shape()) == 1);
  }

  void note_change(const Sample& sample, const std::vector<int64_t>& expected,
                   const std::vector<int64_t>& actual) {
    const Language& language = *sample.language;
    const std::vector<int64_t> ids = real_tokens(sample.inputs)[0];
    std::vector<std::string> before;
    std::vector<std::string> after;
    for (size_t i = 0; i < expected.size(); ++i) {
      if (expected[i] == actual[i]) continue;
      const bool is_of_token = task == Task::token_classification && i < ids.size();
      const std::string token = is_of_token ? language.name_of_token(ids[i]) + " " : "";
      before.push_back(token + language.name_of_class(expected[i]));
      after.push_back(token + language.name_of_class(actual[i]));
    }
    keep({kClass, sample.name, sample.text, join(before), join(after),
          static_cast<double>(before.size())});
  }

  void note_signs(const Tensor& logits, const std::vector<int64_t>& winners) {
    for (const int64_t winner : winners) ++signs[winner];
    if (hint_ != Hint::shape || winners.empty() || logits.size() == 0) return;
    const std::vector<float> values = to_vector<float>(logits);
    const size_t classes = values.size() / winners.size();
    for (size_t start = 0; start + classes <= values.size(); start += classes) {
      if (has_clear_winner(std::span(values).subspan(start, classes))) ++signs[kClearWinners];
    }
  }

  Hint hint_;
};

}  // namespace

std::optional<int64_t> class_count(const Tensor& output) {
  if (!is_float(output.type()) || output.rank() == 0) return std::nullopt;
  return output.shape()[class_axis(output.shape())];
}

std::vector<int64_t> top_classes(const Tensor& output) {
  if (!class_count(output)) return to_vector<int64_t>(output);
  return arg_max(output, class_axis(output.shape()));
}

template <>
Metrics find_metrics<Task::token_classification>(const TaskEvidence& evidence) {
  Metrics found;
  for (size_t i = 0; i < evidence.outputs.size() && evidence.takes_tokens; ++i) {
    const OutputSketch& output = evidence.outputs[i];
    const bool is_likely = output.is_called({"logit"}) || output.op_type.ends_with("Softmax");
    if (output.tensor.rank() == 3 && class_count(output.tensor) > 1 &&
        (is_likely || (evidence.named && found.empty())))
      found.push_back(
          std::make_unique<Top1Agreement>(Task::token_classification, i, Hint::certain));
  }
  return found;
}

template <>
Metrics find_metrics<Task::classification>(const TaskEvidence& evidence) {
  Metrics plain;
  Metrics possible;
  for (size_t i = 0; i < evidence.outputs.size(); ++i) {
    const OutputSketch& output = evidence.outputs[i];
    if (class_count(output.tensor).value_or(is_integer(output.tensor.type()) ? 2 : 0) < 2) continue;
    const Hint hint = hint_of(output, evidence.outputs.size());
    (hint == Hint::none ? possible : plain)
        .push_back(std::make_unique<Top1Agreement>(Task::classification, i,
                                                   evidence.named ? Hint::certain : hint));
  }
  if (!plain.empty() || !evidence.named || possible.empty()) return plain;
  possible.resize(1);
  return possible;
}

}  // namespace quantscope::metrics
