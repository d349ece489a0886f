#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/encodings/lifting/isolate.h"
#include "core/encodings/lifting/weights.h"
#include "core/graph/layers.h"
#include "core/run/runner.h"

namespace quantscope::dumps {

/// A trained operand that the model keeps in float, and that a device may therefore have rounded.
struct StepWeight {
  std::string name;
  /// Of the output channels, if it is the matrix or the filters of a product.
  std::optional<size_t> filter_axis;
};

/// Gives the float32 values that a run uses in place of a weight's.
using WeightEdit = std::function<Tensor(const StepWeight& weight, const Tensor& values)>;

/// A tensor that a device might have dumped: an input, or the result of one node of a layer.
struct Step {
  std::string tensor;                ///< what reports call it
  std::vector<std::string> aliases;  ///< every name that its values have in the model
  const Node* node = nullptr;        ///< null for an input
  size_t output_index = 0;
  std::vector<std::string> nodes;  ///< the labels of its node and its quantizer
  size_t head = 0;                 ///< the first step of its layer
  size_t tail = 0;                 ///< and the last
  std::vector<size_t> operands;    ///< the steps whose values it reads
  std::vector<size_t> needs;       ///< also those whose shapes it reads
  std::vector<size_t> readers;
  std::optional<Encoding> encoding;  ///< the model's, if that has one scale
  std::vector<StepWeight> weights;
  std::vector<std::string> outputs;  ///< those of the model that it is

  bool is_input() const { return node == nullptr; }
  std::string_view op_type() const { return node ? std::string_view(node->op_type) : "Input"; }
  /// Whether a product's filters are among its weights.
  bool has_filters() const;
  /// Whether it holds all of its operand's values and no others.
  bool rearranges() const;
};

/// A model cut at every step, so that any step can run on any values. Values are plain numbers:
/// codes are decoded. Each step has a session of its own, since what one is fed may depend on
/// what the one before it gave. For one thread.
class SteppedModel {
 public:
  SteppedModel(const Runtime& runtime, Model model, const RunOptions& options);
  SteppedModel(const SteppedModel&) = delete;
  SteppedModel& operator=(const SteppedModel&) = delete;
  ~SteppedModel();

  const Model& model() const { return model_; }
  const Lifted& lifted() const { return lifted_; }
  /// The inputs in their order, and then each after those it needs.
  const std::vector<Step>& steps() const { return steps_; }
  const Step& operator[](size_t step) const { return steps_[step]; }
  size_t size() const { return steps_.size(); }

  /// The numbers that a tensor of the model stands for.
  Tensor decode(const std::string& name, const Tensor& tensor) const;
  /// What a step's readers get of its values: an input's have yet to pass its quantizer.
  Tensor as_read(size_t step, const Tensor& values) const;
  /// Per step, given each one's shape.
  std::vector<std::optional<size_t>> channel_axes(const std::vector<Shape>& shapes) const;

  /// `value_of` gives the steps that it needs; an input needs its own data. Throws RuntimeError.
  Tensor run(size_t step, const std::function<Tensor(size_t)>& value_of,
             const WeightEdit& edit = nullptr) const;

 private:
  struct Part;

  void add_layer(const Layer& layer);
  void add_outputs();
  void cut();
  void connect(size_t step);
  std::vector<StepWeight> weights_of(const Node& node) const;
  Tensor as_input(const std::string& input, Tensor values) const;

  const Runtime& runtime_;
  RunOptions options_;
  Model model_;
  Lifted lifted_;
  std::vector<Layer> layers_;
  std::vector<std::optional<size_t>> tail_of_layer_;
  std::vector<Step> steps_;
  ByName<size_t> step_of_;  ///< by tensor of the lifted graph
  Model cut_model_;
  std::unique_ptr<GraphIndex> cut_index_;
  ByName<size_t> step_feeding_;  ///< by input of the cut model
  std::unique_ptr<Weights> weights_;
  mutable std::vector<Part> parts_;
};

}  // namespace quantscope::dumps
