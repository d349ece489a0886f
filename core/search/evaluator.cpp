#include "core/search/evaluator.h"

#include "core/align/input_bridge.h"
#include "core/encodings/encoding_table.h"
#include "core/encodings/form.h"
#include "core/graph/infer_types.h"
#include "core/metrics/output_tally.h"
#include "core/run/tap.h"
#include "core/samples/sample_order.h"

namespace quantscope::search {
namespace {

/// Runs a model for one side's outputs, as numbers and in the order of the pairs.
class OutputTap {
 public:
  OutputTap(const Model& model, const std::vector<metrics::OutputPair>& pairs,
            std::string metrics::OutputPair::* side, const RunOptions& options, const Host& host)
      : encodings_(find_encodings(GraphIndex(model.graph))) {
    for (const metrics::OutputPair& pair : pairs) names_.push_back(pair.*side);
    tap_.emplace(model, names_, options, host);
  }

  size_t threads() const { return tap_->threads(); }

  std::vector<Tensor> run(const Sample& sample) const {
    std::vector<Tensor> outputs;
    tap_->run(sample, [&](const std::string& name, const Tensor& tensor) {
      const auto coded = encodings_.find(name);
      outputs.push_back(coded == encodings_.end() ? tensor : dequantize(tensor, coded->second));
    });
    return outputs;
  }

 private:
  ByName<Encoding> encodings_;
  std::vector<std::string> names_;
  std::optional<Tap> tap_;
};

}  // namespace

Score score_of(const Analysis& analysis) {
  Score score{
      {.samples = analysis.samples, .outputs = analysis.outputs, .accuracy = analysis.accuracy}};
  const auto lower = [](std::optional<double>& lowest, double value) {
    lowest = std::min(value, lowest.value_or(value));
  };
  for (const OutputResult& output : analysis.outputs) {
    if (!output.is_main) continue;
    const bool is_lost = output.error.new_non_finite > 0;
    if (is_lost || output.error.sqnr_db) {
      score.sqnr_db = std::min(score.sqnr_db, is_lost ? -kMaxSqnrDb : *output.error.sqnr_db);
    }
    if (output.worst_slice) lower(score.slice_db, output.worst_slice->sqnr_db);
    if (output.agreement) lower(score.agreement, *output.agreement);
  }
  // Where the number of boxes differs, no output has an error figure.
  const auto has_figure = [](const OutputResult& output) {
    return !output.is_main || output.error.sqnr_db.has_value();
  };
  if (score.sqnr_db == kMaxSqnrDb && !std::ranges::all_of(analysis.outputs, has_figure))
    score.sqnr_db = 0;
  return score;
}

Evaluator::Evaluator(const Model& reference, const quantize::ModelPair& models, SampleSet samples,
                     metrics::TaskChoice task, std::string stage, const Host& host)
    : reference_(reference),
      models_(models),
      samples_(std::move(samples)),
      task_(std::move(task)),
      stage_(std::move(stage)),
      host_(host),
      expected_(samples_.size()) {
  const OutputTap tap(reference, models.outputs, &metrics::OutputPair::reference, {}, host);
  SampleOrder order;
  order.run(host.workers, tap.threads(), samples_.size(), [&](size_t index) {
    expected_[index] = tap.run(samples_.load(index));
    order.enter(index, SampleOrder::kLastStep);
    host.progress.report(stage_, 0, 0);
  });
}

Score Evaluator::score(const Model& model, const RunOptions& options, const Feed& feed) const {
  const align::InputBridge bridge(reference_, model);
  // Only where its type is known is a result rounded to float16.
  Model typed = model;
  if (form_of(model.graph) == "float16") infer_static_types(typed);
  const OutputTap tap(typed, models_.outputs, &metrics::OutputPair::candidate, options, host_);
  metrics::OutputTally tally(models_.task_evidence, models_.outputs, task_,
                             !samples_.load(0).labels.empty());
  SampleOrder order;
  order.run(host_.workers, tap.threads(), samples_.size(), [&](size_t index) {
    Sample sample = samples_.load(index);
    sample.inputs = feed ? feed(index) : bridge.for_candidate(sample.inputs);
    const std::vector<Tensor> actual = tap.run(sample);
    sample.inputs.clear();  // or it would get a thumbnail
    order.enter(index, SampleOrder::kLastStep);
    tally.add(index, sample, expected_[index], actual);
    host_.progress.report(stage_, 0, 0);
  });
  Analysis analysis{.samples = samples_.size()};
  tally.report(analysis);
  return score_of(analysis);
}

}  // namespace quantscope::search
