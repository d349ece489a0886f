#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/align/sketch.h"
#include "core/encodings/lifting/isolate.h"
#include "core/encodings/lifting/weights.h"
#include "core/graph/layers.h"
#include "core/run/runner.h"

namespace quantscope::align {

inline const Shape kToChannelsFirst = {0, 3, 1, 2};
inline const Shape kToChannelsLast = {0, 2, 3, 1};

/// What one sample showed of a layer's tensor.
struct Probe {
  Shape shape;
  bool is_numeric = false;
  bool is_blocked = false;  ///< in ONNX Runtime's NCHWc layout, which its shape does not show
  std::optional<size_t> channel_axis;
  Sketch sketch;
  Sketch as_channels_first;  ///< of a tensor of four axes, taken to be NHWC

  /// Without the trailing sizes of 1 that one opset keeps and another drops.
  Shape essential_shape() const;
};

/// A model seen as layers, ready to run with all of them exposed, and run once to learn their
/// shapes and values.
class ProbedModel {
 public:
  /// `sample` settles the shapes of the inputs.
  ProbedModel(Model model, const TensorMap& sample);
  ProbedModel(const ProbedModel&) = delete;
  ProbedModel& operator=(const ProbedModel&) = delete;

  /// The likely size of all layers' tensors, for choosing the options of `probe`.
  uint64_t tensor_bytes() const;
  /// Call once, before the members from `runner` on. Throws RuntimeError.
  void probe(const Runtime& runtime, const TensorMap& sample, const RunOptions& options);

  /// All that it has learned stays, but `runner` may not be used again.
  void close_sessions() { runner_.reset(); }

  const Model& model() const { return model_; }
  const Lifted& lifted() const { return lifted_; }
  const std::vector<Layer>& layers() const { return layers_; }
  const Stored& stored(size_t layer) const { return lifted_.stored.at(layers_[layer].tensor); }
  /// The layer whose tensor an output of the model is, if it is a layer's.
  std::optional<size_t> layer_behind(const std::string& output) const;

  /// The tap of every layer, and the model's outputs.
  std::vector<std::string> wanted() const;
  const Runner& runner() const { return *runner_; }
  const Weights& weights() const { return *weights_; }
  const Probe& probe_of(size_t layer) const { return probes_[layer]; }
  /// Decoded.
  const TensorMap& probed_outputs() const { return outputs_; }

  /// Cut at some layers' tensors, to run with the options of `probe`.
  Isolated isolate(const std::vector<std::string>& tensors) const;
  /// Tells a pass that a layer's tensor will not be asked for, unless as an output.
  void drop(Runner::Pass& pass, size_t layer) const;
  /// The numbers that a tensor of the model stands for.
  Tensor decode(const std::string& name, const Tensor& tensor) const;

 private:
  Model model_;
  Lifted lifted_;
  std::vector<Layer> layers_;
  NameSet unsigned_pairs_;
  std::unique_ptr<Runner> runner_;
  std::unique_ptr<Weights> weights_;
  std::vector<Probe> probes_;
  TensorMap outputs_;
};

}  // namespace quantscope::align
