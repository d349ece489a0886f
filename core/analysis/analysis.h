#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/analysis/answers.h"
#include "core/analysis/diagnosis.h"
#include "core/analysis/excerpts.h"
#include "core/analysis/gaps.h"
#include "core/analysis/language.h"
#include "core/analysis/tasks.h"
#include "core/stats/figures.h"
#include "core/tensor/tensor.h"

namespace quantscope::inline analysis {

/// Both sides' values, counted in the same bins.
struct Histograms {
  Bins reference;
  Bins candidate;
};

/// One view's error per channel, as columns. NaN marks a figure that does not exist.
struct ChannelErrors {
  std::vector<float> sqnr_db;
  std::vector<float> cosine;
  std::vector<float> mse;
  std::vector<float> mean_abs;
  std::vector<float> max_abs;
  std::vector<float> mean_shift;
  std::vector<float> candidate_min;
  std::vector<float> candidate_max;
  std::vector<float> non_finite;
};

struct WorstChannel {
  size_t index = 0;
  Histograms histograms;
};

/// A column has one entry per channel, or none if that figure was not measured.
struct Channels {
  size_t axis = 0;
  std::vector<float> reference_min;
  std::vector<float> reference_max;
  std::vector<float> clipped;
  std::vector<float> codes_used;
  ChannelErrors error;  ///< a layer's accumulated error, or a weight's error
  ChannelErrors isolated;
  std::vector<WorstChannel> worst;  ///< the few with the lowest SQNR, worst first
};

/// How the candidate stores a tensor that it does not keep in full precision.
struct Storage {
  std::string type;         ///< "int8", "uint4", "float16"
  std::string granularity;  ///< "tensor", "channel" or "block"; empty for a float type
  /// These three exist for the granularity "tensor".
  std::optional<double> scale;
  std::optional<int64_t> zero_point;
  std::optional<Range> limits;
};

/// The scales of a storage that has one for each index along an axis of the candidate's tensor.
struct ChannelScales {
  int64_t axis = 0;  ///< as the model gives it, so perhaps from the end
  std::vector<float> scales;
  std::vector<float> zero_points;
};

/// What is known of a pair of tensors besides their error.
struct Distribution {
  Shape shape;  ///< the reference's, in the first sample
  Histograms histograms;
  std::optional<Storage> storage;
  std::optional<double> clipped;  ///< the share of reference values that the storage cannot reach
  std::optional<uint64_t> codes_used;
  std::optional<uint64_t> codes_available;
  std::optional<Channels> channels;
  /// The smallest and largest factor by which the candidate scales channels on purpose
  /// (equalization, SmoothQuant). The factors were divided out before measuring.
  std::optional<Range> rescaled;
  std::optional<ChannelScales> channel_scales;
};

enum class MatchMethod : uint8_t { structure, name, value, map };

/// How a file of a dump was read, and why it was paired.
struct DumpMatch {
  std::string reference_file;  ///< if the reference is a dump too
  std::string type;            ///< of the file's elements
  std::string layout;
  double confidence = 0;  ///< from 0 to 1
  std::string basis;      ///< "its name, and its values agree"
};

/// The reference's layer, run on the device's own inputs, against the device's result. A code is
/// one step of the device's storage.
struct Replay {
  double largest = 0;      ///< difference in codes, once the device's limits are applied
  double unexplained = 0;  ///< the share of elements that are further off than rounding explains
  bool diverges = false;
  std::string fault;  ///< if it diverges, one sentence on how
};

/// One element in which two dumps differ.
struct DifferingCode {
  size_t sample = 0;
  Shape at;  ///< one index if the shape is not known
  int64_t reference = 0;
  int64_t candidate = 0;
};

/// Two dumps' integers, compared bit for bit.
struct CodeDifferences {
  uint64_t differing = 0;
  uint64_t largest = 0;
  std::vector<DifferingCode> first;
};

/// A layer of the reference, measured against its counterpart. Names are the reference's.
struct LayerResult {
  std::string tensor;
  std::string node;
  std::vector<std::string> nodes;
  std::string op_type;              ///< "Input" for a quantized graph input
  std::vector<std::string> inputs;  ///< the layers and graph inputs that feed it, by tensor
  std::string candidate_tensor;
  MatchMethod method = MatchMethod::structure;
  ErrorFigures accumulated;
  std::optional<ErrorFigures> isolated;
  std::string isolated_missing;  ///< why there is no isolated error
  Distribution distribution;
  std::optional<DumpMatch> dumped;
  std::optional<Replay> replay;
  std::optional<CodeDifferences> code_differences;
  std::optional<SampleMetrics> first_sample;
  Excerpts accumulated_excerpts;
  Excerpts isolated_excerpts;
  /// Of the worst output, with only this layer's weights and output quantizer in force.
  std::optional<ErrorFigures> impact;
  std::optional<size_t> block;      ///< among the model's repeated blocks
  std::optional<std::string> role;  ///< within that block
  bool is_auxiliary = false;        ///< it only computes with masks, positions or token ids
};

struct WeightResult {
  std::string tensor;
  std::string candidate_tensor;
  std::string layer;  ///< the tensor of the first layer that reads it
  ErrorFigures error;
  Distribution distribution;
};

/// All of an output's elements that share one index along an axis.
struct Slice {
  size_t axis = 0;
  size_t index = 0;
  double sqnr_db = 0;
  bool collapsed = false;  ///< it varies in the reference and is constant in the candidate
  bool counts = true;      ///< for the verdict; one class score or feature among many does not
};

struct OutputResult {
  std::string name;
  std::string candidate_name;  ///< empty, like all the figures, if the candidate lacks the output
  ErrorFigures error;
  bool identical = false;  ///< bit for bit, in every sample
  std::optional<Slice> worst_slice;
  Task task = Task::none;
  std::optional<double> top1_agreement;
  std::optional<double> agreement;          ///< the task's own: top-1, matched boxes or mean IoU
  std::optional<Range> agreement_interval;  ///< 95%
  bool is_main = true;                      ///< it counts for the verdict
  LanguageFigures language;
};

struct SampleResult {
  size_t index = 0;
  std::string name;
  std::optional<double> sqnr_db;  ///< of its worst output
  uint64_t non_finite = 0;
  std::optional<int64_t> reference_class;
  std::optional<int64_t> candidate_class;
  std::optional<int64_t> label;
  std::optional<Picture> thumbnail;  ///< if an input looks like an image
  std::optional<Answers> answers;    ///< if it has a thumbnail, and the model a task
};

/// Top-1 accuracy against the labels, from 0 to 1.
struct Accuracy {
  double reference = 0;
  double candidate = 0;
  /// All three are 95% intervals. That of the drop is paired, and so narrower than the others.
  std::optional<Range> reference_interval;
  std::optional<Range> candidate_interval;
  std::optional<Range> drop_interval;
};

struct Unmatched {
  Side side = Side::reference;
  std::string name;
  std::string reason;
};

/// From best to worst. An analysis of one model by itself is `unmeasured`.
enum class Status : uint8_t { unmeasured, identical, fine, inconclusive, degraded, broken };

struct Verdict {
  Status status = Status::identical;
  std::string summary;  ///< the headline, and under it a line for each further statement
};

struct ModelSummary {
  std::string file;  ///< its name, without the folder
  std::string form;  ///< "float32", "float16", "Q/DQ", "QOperator", "dynamic", "weights only"
  std::string producer;
  bool is_dump = false;     ///< `form` is then its format
  std::string fingerprint;  ///< of a reference model's structure and weights
};

/// The execution provider that ran the candidate.
struct ProviderRun {
  std::string name;
  std::vector<std::string> options;    ///< each KEY=VALUE
  std::optional<uint64_t> nodes;       ///< how many it took, if the runtime tells
  std::vector<std::string> cpu_nodes;  ///< those that fell back
};

/// How the figures were produced.
struct Provenance {
  std::string version;  ///< Quantscope's
  std::string runtime;
  ModelSummary reference;
  ModelSummary candidate;
  bool fusion = false;
  /// One sentence each: where the data came from, how it was prepared, and what was guessed.
  std::vector<std::string> notes;
  std::optional<ProviderRun> provider;
  bool redacted = false;
  /// If the images' normalization was taken from evidence, a sentence on which and from what.
  std::string normalization;
};

/// A line of the map between a dump's files and the reference's tensors. An unpaired file has no
/// tensor.
struct MapEntry {
  std::string file;
  std::string tensor;
  std::string type;
  std::string layout;
  std::optional<double> scale;
  std::optional<int64_t> zero_point;
  std::string basis;
};

/// A step on the way from the reference to a candidate that Quantscope made.
struct PassResult {
  std::string name;
  uint64_t changed = 0;           ///< nodes, tensors or layers: the summary says which
  std::optional<double> sqnr_db;  ///< of the outputs after it, if they were measured
  bool kept = true;               ///< or else undone, as it made them worse
  std::string summary;
};

/// A tensor that a target does not keep as the model has it.
struct AuditEntry {
  std::string tensor;
  std::string layer;  ///< the tensor of the layer that writes it, or whose constant it is
  std::string role;   ///< "activation", "weight" or "bias"
  /// Nothing stands for float32.
  std::optional<Storage> model;
  std::optional<Storage> target;
  /// With a scale for each channel, those of the channel that changes most.
  std::optional<double> model_scale;
  std::optional<double> target_scale;
  std::string rule;
  std::optional<double> cost_db;  ///< what the outputs would lose if this were the only change
};

/// What may go wrong on a target, other than a change of encoding.
struct Obstacle {
  std::string kind;  ///< "rejected", "cpu", "overflow", "saturation" or "shift"
  std::string node;
  std::string op_type;  ///< "Input" for an input of the graph
  std::string summary;
};

/// Another way to compile the same model.
struct Alternative {
  std::string summary;
  std::string options;  ///< by the vendor's names
  std::string caveat;
  std::optional<double> sqnr_db;
};

/// The chip that the candidate was simulated on.
struct TargetRun {
  std::string name;
  std::string options;
  std::string checked_against;
  std::vector<std::string> runtime_nodes;  ///< those that had no integer kernel
  std::vector<Obstacle> obstacles;
  /// The outputs against those of the model with its activations unrounded: as ONNX defines the
  /// model, on the target, and on the target once it is fixed.
  std::optional<double> model_db;
  std::optional<double> target_db;
  std::optional<double> fixed_db;
  std::vector<Alternative> alternatives;
};

/// Every result of a job. Reports, the bundle and the viewer are functions of it.
struct Analysis {
  Verdict verdict;
  size_t samples = 0;
  std::vector<OutputResult> outputs;
  std::optional<Accuracy> accuracy;
  std::vector<LayerResult> layers;  ///< in graph order
  std::vector<WeightResult> weights;
  std::vector<Unmatched> unmatched;
  std::optional<std::string> first_divergence;
  std::vector<SampleResult> worst_samples;  ///< worst first
  std::vector<std::string> warnings;
  Provenance provenance;
  std::vector<MapEntry> map;  ///< if the candidate is a dump
  std::vector<PassResult> passes;
  std::optional<TargetRun> target;
  std::vector<AuditEntry> audit;  ///< in graph order
  std::vector<Finding> findings;  ///< those whose remedy recovers most come first
  std::vector<LadderStage> ladder;
  size_t ladder_samples = 0;
  size_t impact_samples = 0;
  std::optional<Tuning> tuning;
  std::vector<Gap> gaps;
  std::string findings_missing;  ///< why there are none, if the verdict calls for a cause
  std::vector<Example> examples;
  std::vector<ImpactShare> impact_by_role;   ///< the largest first
  std::vector<ImpactShare> impact_by_block;  ///< in the blocks' order
  std::optional<AsDeployed> deployed;
};

}  // namespace quantscope::inline analysis
