// The parts of an Analysis that say why a model lost accuracy, and what wins it back.

#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace quantscope::inline analysis {

struct Remedy {
  std::string summary;
  std::vector<std::string> args;  ///< for `quantize`, after the float model and the data flags
  std::string xslim = "{}";       ///< JSON: the nearest that XSlim's config can say
};

/// A figure without a remedy and with it.
struct Change {
  double before = 0;
  double after = 0;
};

/// What a remedy did on samples that had no part in choosing or fitting it.
struct Proof {
  double before_db = 0;
  double after_db = 0;
  bool of_slice = false;  ///< the two are of the worst slice, and not of the worst output
  size_t samples = 0;
  std::optional<Change> agreement;
  std::optional<Change> accuracy;     ///< the candidate's, against the labels
  std::optional<std::string> output;  ///< the one that the figures are of, if not the worst
  // The figures of a task that has its own. The two in dB then stand for one of these.
  std::optional<Change> kl;
  std::optional<Change> pooled_cosine;
  std::optional<Change> wer;

  double recovered_db() const { return after_db - before_db; }
};

/// What a model takes to run.
struct Cost {
  double wide_share = 0;  ///< of the multiply-adds, those with an operand of more than 8 bits
  uint64_t bytes = 0;
  uint64_t boundaries = 0;  ///< tensors that are converted between layers of unlike precision
  std::optional<double> latency_ms;
};

struct RemedyCost {
  Cost before;
  Cost after;
  bool is_free = false;  ///< it gives no weight and no activation more bits
};

struct Finding {
  std::string cause;                 ///< its id, such as "shared-scale"
  std::vector<std::string> tensors;  ///< of layers, the worst first
  bool is_global = false;
  std::string summary;  ///< the evidence
  Remedy remedy;
  std::optional<Proof> proof;
  std::string proof_missing;  ///< why there is none
  std::optional<RemedyCost> cost;
};

/// What the layers of one role or block add to the outputs' error, or of one operator to the time.
struct ImpactShare {
  std::string name;
  uint64_t layers = 0;
  double share = 0;  ///< of all layers' impact
};

/// The two models in ONNX Runtime with its default options, on one thread of this machine's CPU.
struct AsDeployed {
  uint64_t reference_bytes = 0;  ///< of the weights
  uint64_t candidate_bytes = 0;
  std::optional<double> reference_ms;
  std::optional<double> candidate_ms;
  /// The candidate's score on some samples: as the ONNX standard defines it, and on those kernels.
  std::optional<double> standard_db;
  std::optional<double> deployed_db;
  uint64_t samples = 0;
  std::vector<std::string> float_nodes;       ///< its products that got a float kernel
  std::vector<ImpactShare> time_by_operator;  ///< its kernels, the costliest first
  std::string failure;  ///< why figures are missing, if a model did not run so
};

/// The outputs at one stage on the way from the float model to the device.
struct LadderStage {
  /// "float", "prepared", "weights", "activations", "both", "target" or "device"
  std::string stage;
  std::optional<double> sqnr_db;
  std::optional<double> agreement;
  std::string missing;  ///< why it was not measured
};

/// A model that `tune` tried, measured on the samples of its search.
struct Attempt {
  std::string step;
  std::string summary;
  double sqnr_db = 0;
  std::optional<double> figure;  ///< the goal's
  Cost cost;
  bool kept = false;    ///< later steps built on it
  bool chosen = false;  ///< it is the result
};

struct Tuning {
  std::string goal;
  std::optional<double> figure;  ///< the result's, on the samples that were set aside
  bool met = false;
  std::string stopped;  ///< why the search ended early, if it did
  size_t search_samples = 0;
  std::vector<Attempt> curve;
};

}  // namespace quantscope::inline analysis
