#pragma once

#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/analysis/analysis.h"
#include "core/io/packer.h"
#include "core/samples/samples.h"
#include "core/stats/intervals.h"

namespace quantscope::metrics {

/// An output of the reference, as the first sample showed it.
struct OutputSketch {
  std::string name;
  Tensor tensor;
  std::optional<size_t> channel_axis;
  std::string op_type;  ///< of the last layer that computes, past reshapes and transposes

  /// Whether its name, in any case, holds one of the words.
  bool is_called(std::initializer_list<std::string_view> words) const;
  /// Whether all of its values lie in 0..1.
  bool holds_probabilities() const;
};

/// What tells which task a model has.
struct TaskEvidence {
  std::vector<OutputSketch> outputs;
  Shape image_size;  ///< height and width of the first image input, or empty
  bool takes_tokens = false;
  std::optional<int64_t> vocabulary;  ///< the rows of its embedding table
  bool named = false;                 ///< the user named the task, so it need not be plain

  /// For each of the model's inputs, in their order.
  void add_input(const Shape& shape, std::optional<size_t> channel_axis);
};

/// Of the answers that either model gave, those that both did.
struct Overlap {
  uint64_t both = 0;
  uint64_t either = 0;

  double share() const { return static_cast<double>(both) / static_cast<double>(either); }
  void pack(auto& packer) { packer(both, either); }
};

/// How often two models give the same answer, in the terms of their task. The members below merge
/// across shards, and `scores` gives its interval.
class Metric {
 public:
  virtual ~Metric() = default;

  /// All outputs of one sample, in the order of the evidence and without padding.
  virtual void add(const Sample& sample, std::span<const Tensor> reference,
                   std::span<const Tensor> candidate) = 0;
  /// From 0 to 1. Nothing if the samples held nothing to agree on.
  virtual std::optional<double> value() const {
    const auto all = overlaps.find(0);
    return all == overlaps.end() || all->second.either == 0 ? std::nullopt
                                                            : std::optional(all->second.share());
  }

  /// Whether the values of all samples bear out a task that the graph only suggests.
  virtual bool is_borne_out() const { return true; }

  /// For a sample with an image. Nothing if the task has no picture of its result.
  virtual std::optional<Answers> answers(const Sample& /*sample*/,
                                         std::span<const Tensor> /*reference*/,
                                         std::span<const Tensor> /*candidate*/) const {
    return std::nullopt;
  }

  /// Once, after the last sample.
  virtual void finish() {}
  /// For each output that it reads. One with figures of its own adds them.
  virtual void report(OutputResult& output) const;
  // One with state of its own adds it to these two.
  virtual void save(Packer& packer);
  virtual void append_saved(Packer& packer);

  /// Keeps the few that differ most, and among equals the first.
  void keep(Example example);

  Task task = Task::none;
  std::vector<size_t> outputs;  ///< those that it reads
  /// By class, or under 0 for a task that counts them as one.
  std::map<int64_t, Overlap> overlaps;
  ScoreTally scores;
  /// Counts of what `is_borne_out` goes by, under keys of each task's own.
  std::map<int64_t, uint64_t> signs;
  std::vector<Example> examples;
};

using Metrics = std::vector<std::unique_ptr<Metric>>;

/// One for every output, or group of outputs, that fits the task. Each task's file defines its own.
template <Task task>
Metrics find_metrics(const TaskEvidence& evidence);

/// Those of the named task, or else of the first task that the outputs suggest.
Metrics metrics_for(std::optional<Task> named, TaskEvidence evidence);

/// For each position, the index of the greatest value along `axis`; −1 where there is a NaN.
std::vector<int64_t> arg_max(const Tensor& scores, size_t axis);
/// The top class of each row of a classifier's output.
std::vector<int64_t> top_classes(const Tensor& output);
/// Nothing for an output that holds classes rather than their scores.
std::optional<int64_t> class_count(const Tensor& output);

}  // namespace quantscope::metrics
