#include "core/search/evaluator.h"

#include <mutex>

#include "core/align/input_bridge.h"
#include "core/align/output_pairs.h"
#include "core/encodings/form.h"
#include "core/encodings/lifting/encoding_table.h"
#include "core/encodings/writing/write.h"
#include "core/graph/onnx/infer_types.h"
#include "core/kernels/chip.h"
#include "core/run/failures.h"
#include "core/run/padding.h"
#include "core/run/tap.h"
#include "core/samples/sample_order.h"
#include "core/targets/import.h"

namespace quantscope::search {
namespace {

/// Runs a model for one side's outputs, as numbers and in the order of the pairs.
class OutputTap {
 public:
  /// `cache` may be null.
  OutputTap(Model model, const std::vector<metrics::OutputPair>& pairs,
            std::string metrics::OutputPair::* side, const RunOptions& options, const Host& host,
            ActivationCache* cache = nullptr)
      : encodings_(find_encodings(GraphIndex(model.graph))),
        model_(cache ? cache->prepare(model) : std::move(model)),
        outputs_(pairs.size()),
        cache_(cache) {
    std::vector<std::string> names;
    for (const metrics::OutputPair& pair : pairs) names.push_back(pair.*side);
    if (cache) names.insert(names.end(), cache->wanted().begin(), cache->wanted().end());
    tap_.emplace(model_, std::move(names), options, host);
  }

  size_t threads() const { return tap_->threads(); }

  std::vector<Tensor> run(size_t index, Sample sample) const {
    if (cache_) cache_->add_inputs(index, sample.inputs);
    std::vector<Tensor> outputs;
    TensorMap to_keep;
    tap_->run(sample, [&](const std::string& name, const Tensor& tensor) {
      if (outputs.size() == outputs_) {
        to_keep.emplace(name, tensor);
        return;
      }
      const auto coded = encodings_.find(name);
      outputs.push_back(coded == encodings_.end() ? tensor : dequantize(tensor, coded->second));
    });
    if (cache_) cache_->keep(index, std::move(to_keep));
    return outputs;
  }

 private:
  ByName<Encoding> encodings_;
  Model model_;
  size_t outputs_;
  ActivationCache* cache_;
  std::optional<Tap> tap_;
};

/// They count for no score, and would take memory for every sample.
Criterion without_caches(Criterion criterion) {
  const metrics::TaskChoice task = metrics::with_caches_as_state(criterion.task, criterion.outputs);
  for (size_t i = criterion.outputs.size(); i-- > 0 && !task.metric;) {
    const std::string& name = criterion.outputs[i].reference;
    if (!is_cache_output(name) || task.is_main(name)) continue;
    criterion.outputs.erase(criterion.outputs.begin() + static_cast<ptrdiff_t>(i));
    criterion.evidence.outputs.erase(criterion.evidence.outputs.begin() +
                                     static_cast<ptrdiff_t>(i));
  }
  return criterion;
}

}  // namespace

/// Threads may share it. The reference's session ends once all outputs are kept.
class Evaluator::ReferenceOutputs {
 public:
  ReferenceOutputs(const Model& reference, size_t samples, uint64_t room, const Runtime& runtime)
      : padding_(reference, runtime), kept_(samples), missing_(samples), room_(room) {}

  const Padding& padding() const { return padding_; }

  std::vector<Tensor> get(size_t index, const Sample& sample, const Criterion& criterion,
                          const Host& host) {
    std::unique_lock lock(mutex_);
    std::optional<std::vector<Tensor>>& kept = kept_[index];
    if (kept) return *kept;
    if (!tap_) {
      tap_ = std::make_shared<OutputTap>(criterion.reference, criterion.outputs,
                                         &metrics::OutputPair::reference, RunOptions(), host);
    }
    const std::shared_ptr<const OutputTap> tap = tap_;
    lock.unlock();
    std::vector<Tensor> outputs = tap->run(index, sample);
    uint64_t bytes = 0;
    for (const Tensor& output : outputs) bytes += output.bytes().size();
    lock.lock();
    if (!kept && bytes <= room_) {
      kept = outputs;
      room_ -= bytes;
      if (--missing_ == 0) tap_.reset();
    }
    return outputs;
  }

 private:
  Padding padding_;
  std::mutex mutex_;
  std::vector<std::optional<std::vector<Tensor>>> kept_;  ///< by sample, in the order of the pairs
  size_t missing_;
  uint64_t room_;
  std::shared_ptr<const OutputTap> tap_;
};

Criterion criterion_for(const Model& reference, const Sample& sample, metrics::TaskChoice task,
                        const targets::Target* target, const Host& host) {
  align::ProbedModel probed(reference, sample.inputs);
  blaming(reference, sample.name, [&] {
    probed.probe(host.runtime, sample.inputs, {.segment_bytes = host.tensor_memory / 4});
  });
  std::vector<metrics::OutputPair> outputs;
  for (const std::string& name : reference.graph.outputs) {
    if (is_numeric(probed.probed_outputs().at(name).type()) &&
        std::ranges::count(outputs, name, &metrics::OutputPair::reference) == 0)
      outputs.push_back({name, name});
  }
  metrics::TaskEvidence evidence = align::task_evidence_of(probed, outputs);
  return {reference, std::move(outputs), std::move(evidence), std::move(task), target};
}

Evaluator::Evaluator(Criterion criterion, SampleSet samples, std::string stage, const Host& host)
    : criterion_(without_caches(std::move(criterion))),
      samples_(std::move(samples)),
      stage_(std::move(stage)),
      host_(host),
      expected_(std::make_shared<ReferenceOutputs>(criterion_.reference, samples_.size(),
                                                   host.tensor_memory / 4, host.runtime)),
      cache_(std::make_shared<ActivationCache>(samples_.size(), host.tensor_memory / 8)) {}

Evaluator Evaluator::first(size_t samples) const { return {*this, samples_.first(samples)}; }

Evaluator Evaluator::on_target(const targets::Target* target) const {
  Evaluator other = *this;
  other.criterion_.target = target;
  return other;
}

Evaluator Evaluator::transcribing() const {
  Evaluator other = *this;
  other.transcribes_ = true;
  return other;
}

Evaluator Evaluator::for_workers() const {
  Evaluator other = *this;
  other.is_for_workers_ = true;
  other.cache_.reset();
  return other;
}

Evaluator::Evaluator(const Evaluator& whole, SampleSet front)
    : criterion_(whole.criterion_),
      samples_(std::move(front)),
      stage_(whole.stage_),
      host_(whole.host_),
      expected_(whole.expected_),
      is_for_workers_(whole.is_for_workers_) {}

Score Evaluator::score(const EncodedModel& model) const {
  const targets::Target* target = criterion_.target;
  if (!target) {
    // A cut would keep the runtime from fusing a quantizer with the layer behind it.
    return run(write_encodings(model.model, model.encodings), {.fusion = criterion_.fusion},
               nullptr, criterion_.fusion ? nullptr : cache_.get());
  }
  const EncodedModel held =
      targets::import_model(targets::prepare_for_import(model), *target).model;
  const kernels::Chip chip(target->arithmetic);
  return score(write_encodings(held.model, held.encodings), {.simulator = &chip});
}

Score Evaluator::score(const Model& model, const RunOptions& options, const Feed& feed) const {
  return run(model, options, feed, nullptr);
}

Score Evaluator::run(const Model& model, const RunOptions& options, const Feed& feed,
                     ActivationCache* cache) const {
  Model typed = criterion_.in_whole ? criterion_.in_whole(model) : model;
  const align::InputBridge bridge(criterion_.reference, typed);
  // Only where its type is known is a result rounded to float16.
  if (form_of(typed.graph) == Form::float16) infer_static_types(typed);
  const OutputTap tap(typed, criterion_.outputs, &metrics::OutputPair::candidate, options, host_,
                      cache);
  metrics::OutputTally tally(criterion_.evidence, criterion_.outputs, criterion_.task,
                             samples_.load(0).needs_classes());
  const CallingThread alone;
  const Workers& workers = is_for_workers_ ? alone : host_.workers;
  SampleOrder order;
  order.run(workers, std::min(workers.count(), tap.threads()), samples_.size(), [&](size_t index) {
    Sample sample = samples_.load(index);
    std::vector<Tensor> expected = expected_->get(index, sample, criterion_, host_);
    Sample inputs{sample.name, feed ? feed(index) : bridge.for_candidate(sample.inputs)};
    std::vector<Tensor> actual = tap.run(index, std::move(inputs));
    const Padding::Filter real_part = expected_->padding().in(sample.inputs);
    for (size_t i = 0; i < actual.size(); ++i) {
      for (Tensor* output : {&expected[i], &actual[i]})
        *output = real_part(criterion_.outputs[i].reference, *output);
    }
    // An image would get a thumbnail.
    std::erase_if(sample.inputs, [](const auto& input) { return input.second.rank() > 2; });
    order.enter(index, SampleOrder::kLastStep);
    tally.add(index, sample, expected, actual);
    if (!is_for_workers_) host_.progress.report(stage_, 0, 0);
  });
  Analysis analysis{.samples = samples_.size()};
  tally.report(analysis);
  if (transcribes_ && criterion_.task.transcribe)
    criterion_.task.transcribe(typed, *samples_.as_samples(), analysis);
  return score_of(analysis);
}

}  // namespace quantscope::search
