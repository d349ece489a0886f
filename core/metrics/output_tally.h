#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/analysis/analysis.h"
#include "core/metrics/metric.h"
#include "core/metrics/task_choice.h"
#include "core/samples/samples.h"
#include "core/stats/error_tally.h"

namespace quantscope::metrics {

struct OutputPair {
  std::string reference;
  std::string candidate;
  Shape axes;  ///< the order that takes the candidate's to the reference's layout, if it needs one
};

/// The choice, with a decoder's caches among the outputs that the verdict leaves out.
TaskChoice with_caches_as_state(TaskChoice task, const std::vector<OutputPair>& pairs);

/// All that is measured at the outputs: their error, the task's agreement, accuracy, and which
/// samples fare worst.
class OutputTally {
 public:
  /// `evidence` has an output for each pair. Throws InputError if the task or labels fit no output.
  OutputTally(TaskEvidence evidence, const std::vector<OutputPair>& pairs, const TaskChoice& task,
              bool has_labels);

  size_t size() const { return outputs_.size(); }
  /// An output of the reference that has no counterpart.
  void add_unpaired(const std::string& name, ElementType type);
  /// The decoded outputs of one sample, in the order of the pairs and without padding.
  void add(size_t index, const Sample& sample, std::span<const Tensor> reference,
           std::span<const Tensor> candidate);
  /// As in LayerTable.
  void save(Packer& packer);
  void append_saved(Packer& packer);
  /// Once, after the last sample.
  void report(Analysis& analysis);

 private:
  struct Output {
    OutputPair names;
    ErrorTally error;
    bool is_softmax = false;
    bool is_vector = false;  ///< a long row of single numbers, such as an embedding
    bool identical = true;
    size_t shape_mismatches = 0;

    void pack(Packer& packer) { packer(error, identical, shape_mismatches); }
  };

  void choose_task(const TaskEvidence& evidence, std::optional<Task> task, bool has_labels);
  void report_agreements(Analysis& analysis);
  void report_accuracy(Analysis& analysis) const;
  /// Returns where it is kept, or null.
  SampleResult* keep_if_among_worst(SampleResult result);
  void add_classes(const Sample& sample, const Tensor& reference, const Tensor& candidate,
                   SampleResult& result);
  /// `expected` and `actual` are the top classes of `reference` and of its counterpart.
  void add_labels(const Sample& sample, const std::vector<int64_t>& expected,
                  const std::vector<int64_t>& actual, const Tensor& reference);

  std::vector<Output> outputs_;
  std::vector<std::string> missing_;  ///< from the candidate
  std::vector<std::string> unreadable_;
  TaskChoice choice_;
  Metrics metrics_;
  bool task_was_guessed_ = false;
  uint64_t labelled_ = 0;
  uint64_t reference_correct_ = 0;
  uint64_t candidate_correct_ = 0;
  uint64_t both_correct_ = 0;
  std::vector<SampleResult> worst_samples_;
};

}  // namespace quantscope::metrics
