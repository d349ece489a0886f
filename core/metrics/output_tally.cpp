#include "core/metrics/output_tally.h"

#include <format>

#include "core/analysis/fields.h"
#include "core/analysis/judging/language_status.h"
#include "core/analysis/wording.h"
#include "core/base/error.h"
#include "core/base/strings.h"
#include "core/metrics/own_metric.h"
#include "core/samples/images/picture.h"
#include "core/tensor/layout.h"

namespace quantscope::metrics {
namespace {

constexpr size_t kWorstSamples = 10;
/// The SQNR of fewer values is mostly chance.
constexpr uint64_t kSmallestSlice = 20;
/// A slice that stays under this share of the output's largest value holds only rounding noise.
constexpr double kDeadSlice = 1e-5;
/// In a longer row than a box or a pose has, one number is not a result of its own.
constexpr int64_t kLongestRecord = 8;
/// Such a number is a loss only if it collapses, and had reached this share of the largest.
constexpr double kMajorEntry = 0.25;

bool is_vector(const OutputSketch& output) {
  const Shape& shape = output.tensor.shape();
  if (!output.channel_axis || *output.channel_axis >= shape.size()) return false;
  const int64_t length = shape[*output.channel_axis];
  return length > kLongestRecord && std::cmp_equal(output.tensor.size(), shape[0] * length);
}

std::optional<Slice> worst_slice(const ErrorTally& error, bool is_softmax, bool is_one_result) {
  if (!error.channel_axis()) return std::nullopt;
  const Range whole = error.figures().reference_range.value_or(Range{});
  const double largest = std::max(-whole.min, whole.max);
  std::optional<Slice> worst;
  const auto rank = [](const Slice& slice) {
    return std::tuple(!slice.counts, !slice.collapsed, slice.sqnr_db);
  };
  const std::vector<ErrorSums> channels = error.channels();
  for (size_t index = 0; index < channels.size(); ++index) {
    const ErrorSums& sums = channels[index];
    // A class that never wins has probabilities below any 8-bit step, and no say in the result.
    const bool never_wins = is_softmax && sums.reference.max < 0.5F;
    const double peak = std::max(-sums.reference.min, sums.reference.max);
    if (sums.elements < kSmallestSlice || peak <= kDeadSlice * largest || never_wins) continue;
    const bool collapsed =
        sums.reference.min < sums.reference.max && sums.candidate.min == sums.candidate.max;
    const Slice slice{.axis = *error.channel_axis(),
                      .index = index,
                      .sqnr_db = sums.figures().sqnr_db.value_or(-kMaxSqnrDb),
                      .collapsed = collapsed,
                      .counts = !is_one_result || (collapsed && peak >= kMajorEntry * largest)};
    if (!worst || rank(slice) < rank(*worst)) worst = slice;
  }
  return worst;
}

}  // namespace

TaskChoice with_caches_as_state(TaskChoice task, const std::vector<OutputPair>& pairs) {
  // An encoder that only fills the caches has nothing else to be judged by.
  if (std::ranges::all_of(pairs, is_cache_output, &OutputPair::reference)) return task;
  for (const OutputPair& pair : pairs) {
    if (is_cache_output(pair.reference)) task.state_outputs.push_back(pair.reference);
  }
  return task;
}

void OutputTally::add_unpaired(const std::string& name, ElementType type) {
  if (is_cache_output(name)) choice_.state_outputs.push_back(name);
  (is_numeric(type) ? missing_ : unreadable_).push_back(name);
}

OutputTally::OutputTally(TaskEvidence evidence, const std::vector<OutputPair>& pairs,
                         const TaskChoice& task, bool has_labels)
    : choice_(with_caches_as_state(task, pairs)) {
  for (size_t i = 0; i < pairs.size(); ++i) {
    const OutputSketch& sketch = evidence.outputs[i];
    outputs_.push_back({.names = pairs[i],
                        .error = ErrorTally(sketch.channel_axis, ErrorTally::Histograms::no),
                        .is_softmax = sketch.op_type == "Softmax",
                        .is_vector = is_vector(sketch)});
  }
  for (const std::string& name : task.main_outputs) {
    if (std::ranges::count(pairs, name, &OutputPair::reference) > 0) continue;
    std::vector<std::string> names(pairs.size());
    std::ranges::transform(pairs, names.begin(), &OutputPair::reference);
    throw InputError("--main-output " + name, "it is no output that both sides have",
                     "Choose from " + join(names));
  }
  // Labels still need the classes. The metric comes last, so that its figure is the one to stay.
  if (!task.metric || has_labels) choose_task(evidence, task.named, has_labels);
  if (task.metric) metrics_.push_back(metric_by(task.metric, evidence));
}

void OutputTally::choose_task(const TaskEvidence& evidence, std::optional<Task> task,
                              bool has_labels) {
  if (has_labels && task.value_or(Task::classification) != Task::classification) {
    throw InputError("--labels",
                     std::format("labels are classes, but --task is {}", name_of(*task)),
                     "Leave one of them out");
  }
  if (has_labels) task = Task::classification;
  task_was_guessed_ = !task;
  metrics_ = metrics_for(task, evidence);
  if (!metrics_.empty() || task.value_or(Task::none) == Task::none) return;
  std::vector<std::string> shapes;
  for (const OutputSketch& output : evidence.outputs) {
    shapes.push_back(std::format("'{}' {}", output.name, describe(output.tensor.shape())));
  }
  throw InputError(has_labels ? "--labels" : "--task",
                   std::format("no output ({}) is in a known form for {}", join(shapes),
                               name_of(task.value_or(Task::none))),
                   "Leave it out, to judge by the outputs' error alone");
}

void OutputTally::add(size_t index, const Sample& sample, std::span<const Tensor> reference,
                      std::span<const Tensor> candidate) {
  SampleResult result{.index = index, .name = sample.name};
  std::vector<Tensor> aligned(candidate.begin(), candidate.end());
  for (size_t i = 0; i < outputs_.size(); ++i) {
    Output& output = outputs_[i];
    const Shape& axes = output.names.axes;
    if (!axes.empty() && axes.size() == aligned[i].rank() &&
        transposed_shape(aligned[i].shape(), axes) == reference[i].shape())
      aligned[i] = transpose(aligned[i], axes);
    const bool comparable = same_but_for_ones(reference[i].shape(), aligned[i].shape());
    if (comparable) aligned[i] = aligned[i].reshaped(reference[i].shape());
    output.identical &= reference[i] == aligned[i];
    if (!comparable) {
      ++output.shape_mismatches;
      continue;
    }
    const ErrorFigures error = output.error.add(reference[i], aligned[i], index).figures();
    result.non_finite += error.new_non_finite;
    if (error.sqnr_db && choice_.is_main(output.names.reference)) {
      result.sqnr_db = std::min(*error.sqnr_db, result.sqnr_db.value_or(kMaxSqnrDb));
    }
  }
  for (const auto& metric : metrics_) metric->add(sample, reference, aligned);
  if (!metrics_.empty() && metrics_[0]->task == Task::token_classification) {
    const size_t output = metrics_[0]->outputs[0];
    add_labels(sample, top_classes(reference[output]), top_classes(aligned[output]),
               reference[output]);
  } else if (!metrics_.empty() && metrics_[0]->task == Task::classification) {
    const size_t output = metrics_[0]->outputs[0];
    add_classes(sample, reference[output], aligned[output], result);
  }
  SampleResult* kept = keep_if_among_worst(std::move(result));
  if (!kept) return;
  const Task task = metrics_.empty() ? Task::none : metrics_[0]->task;
  kept->thumbnail = thumbnail_of(sample, task == Task::detection || task == Task::segmentation);
  if (kept->thumbnail && !metrics_.empty())
    kept->answers = metrics_[0]->answers(sample, reference, aligned);
}

SampleResult* OutputTally::keep_if_among_worst(SampleResult result) {
  const auto rank = [](const SampleResult& each) {
    return std::pair(each.non_finite == 0, each.sqnr_db.value_or(kMaxSqnrDb));
  };
  const auto place = std::ranges::upper_bound(worst_samples_, rank(result), {}, rank);
  if (place - worst_samples_.begin() == kWorstSamples) return nullptr;
  SampleResult* kept = &*worst_samples_.insert(place, std::move(result));
  if (worst_samples_.size() > kWorstSamples) worst_samples_.pop_back();
  return kept;
}

void OutputTally::add_classes(const Sample& sample, const Tensor& reference,
                              const Tensor& candidate, SampleResult& result) {
  const std::vector<int64_t> expected = top_classes(reference);
  const std::vector<int64_t> actual = top_classes(candidate);
  if (expected.size() == 1 && actual.size() == 1) {
    if (expected[0] >= 0) result.reference_class = expected[0];
    if (actual[0] >= 0) result.candidate_class = actual[0];
    if (sample.labels.size() == 1) result.label = sample.labels[0];
  }
  add_labels(sample, expected, actual, reference);
}

void OutputTally::add_labels(const Sample& sample, const std::vector<int64_t>& expected,
                             const std::vector<int64_t>& actual, const Tensor& reference) {
  if (sample.labels.empty() ||
      (sample.labels_are_optional && sample.labels.size() != expected.size()))
    return;
  if (sample.labels.size() > std::min(expected.size(), actual.size()) ||
      (sample.labels.size() == 1 && expected.size() > 1 && reference.rank() > 2)) {
    throw InputError(
        "--labels",
        std::format("the sample '{}' has {}, but the output is {}", sample.name,
                    counted(sample.labels.size(), "label"), describe(reference.shape())),
        "Labels serve models that give one class for each row of a batch");
  }
  if (const auto classes = class_count(reference);
      classes && sample.sorted_classes != 0 && sample.sorted_classes != *classes) {
    throw InputError(
        "--labels",
        std::format("it has {} class folders, but the model has {} classes", sample.sorted_classes,
                    *classes),
        "Add the missing folders, name them by number, or write lines of 'file class'");
  }
  for (size_t row = 0; row < sample.labels.size(); ++row) {
    const int64_t label = sample.labels[row];
    if (label < 0 && sample.labels_are_optional) continue;
    if (const auto classes = class_count(reference); classes && label >= *classes) {
      throw InputError(sample.labels_are_optional ? "--data" : "--labels",
                       std::format("the sample '{}' has class {}, but the model has only {}",
                                   sample.name, label, *classes),
                       "Number the classes from 0, as the model's output does");
    }
    ++labelled_;
    if (expected[row] == label) ++reference_correct_;
    if (actual[row] == label) ++candidate_correct_;
    if (expected[row] == label && actual[row] == label) ++both_correct_;
  }
}

void OutputTally::save(Packer& packer) {
  for (Output& output : outputs_) packer(output);
  for (const auto& metric : metrics_) metric->save(packer);
  packer(labelled_, reference_correct_, candidate_correct_, both_correct_, worst_samples_);
}

void OutputTally::append_saved(Packer& packer) {
  for (Output& output : outputs_) {
    Output later = output;
    packer(later);
    output.error.append(std::move(later.error));
    output.identical &= later.identical;
    output.shape_mismatches += later.shape_mismatches;
  }
  for (const auto& metric : metrics_) metric->append_saved(packer);
  for (uint64_t* count : {&labelled_, &reference_correct_, &candidate_correct_, &both_correct_}) {
    uint64_t more = 0;
    packer(more);
    *count += more;
  }
  std::vector<SampleResult> worst;
  packer(worst);
  for (SampleResult& sample : worst) keep_if_among_worst(std::move(sample));
}

void OutputTally::report_agreements(Analysis& analysis) {
  const Metric* first = nullptr;
  for (const auto& metric : metrics_) {
    metric->finish();
    if (!metric->is_borne_out()) continue;
    if (!first) first = metric.get();
    for (const size_t index : metric->outputs) metric->report(analysis.outputs[index]);
  }
  if (first) analysis.examples = first->examples;
  if (task_was_guessed_) {
    analysis.provenance.notes.push_back(
        first ? std::format("The task was guessed to be {}. If it is not, compare with --task.",
                            name_of(first->task))
              : "Neither the graph nor the values show a task, so the outputs are judged by their "
                "error. --task names one.");
  }
  if (first && !first->value() && first->task != Task::embedding) {
    analysis.warnings.push_back(
        std::format("Neither model finds anything in these samples, so there is no {}.",
                    agreement_name(first->task)));
  }
}

void OutputTally::report_accuracy(Analysis& analysis) const {
  if (labelled_ == 0) return;
  const auto trials = static_cast<double>(labelled_);
  const double reference = static_cast<double>(reference_correct_) / trials;
  const double candidate = static_cast<double>(candidate_correct_) / trials;
  analysis.accuracy = {reference, candidate, wilson_interval(reference, trials),
                       wilson_interval(candidate, trials),
                       paired_interval(reference_correct_ - both_correct_,
                                       candidate_correct_ - both_correct_, labelled_)};
}

void OutputTally::report(Analysis& analysis) {
  for (const Output& output : outputs_) {
    analysis.outputs.emplace_back(output.names.reference, output.names.candidate).identical =
        output.identical;
  }
  report_agreements(analysis);
  for (size_t i = 0; i < outputs_.size(); ++i) {
    const Output& output = outputs_[i];
    OutputResult& result = analysis.outputs[i];
    if (output.shape_mismatches == 0) {
      result.error = output.error.figures();
      // One feature or one token's logit is no result of its own.
      if (!language_db(result.language)) {
        result.worst_slice = worst_slice(output.error, output.is_softmax,
                                         output.is_vector || result.task == Task::classification ||
                                             result.task == Task::token_classification);
      }
      continue;
    }
    // A figure over the other samples would leave out just those that went wrong.
    analysis.warnings.push_back(std::format(
        "The output '{}' has different shapes on the two sides in {}, so it has no error figures.",
        output.names.reference, counted(output.shape_mismatches, "sample")));
  }
  // Without figures, these keep the verdict from `fine` and fail every gate.
  for (const std::string& name : missing_) {
    analysis.outputs.push_back({.name = name});
    analysis.warnings.push_back(std::format("The candidate has no output like '{}'.", name));
  }
  for (OutputResult& output : analysis.outputs) output.is_main = choice_.is_main(output.name);
  for (const std::string& name : unreadable_) {
    analysis.warnings.push_back(
        std::format("The output '{}' is not a tensor of numbers, so it has no figures.", name));
    if (!choice_.is_main(name)) continue;
    analysis.gaps.push_back(
        {kUnreadOutput, std::format("The output '{}' was not compared.", name),
         "If the other outputs carry the same result, name them with --main-output."});
  }
  report_accuracy(analysis);
  analysis.worst_samples = worst_samples_;
  if (!metrics_.empty() && !metrics_[0]->is_borne_out()) {
    for (SampleResult& sample : analysis.worst_samples) {
      sample.reference_class = sample.candidate_class = std::nullopt;
      sample.answers.reset();
    }
  }
}

}  // namespace quantscope::metrics
