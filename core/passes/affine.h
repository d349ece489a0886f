#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "core/graph/linear_layer.h"

namespace quantscope::passes {

/// y = scale · x + shift, with one of each for every channel.
struct Affine {
  std::vector<float> scales;
  std::vector<float> shifts;

  static Affine scaling(std::vector<float> scales);
  Affine part(size_t first, size_t count) const;
  /// Whether the layer can compute this of its result, with other weights and bias.
  bool folds_into(const LinearLayer& layer) const;
};

/// Of a BatchNormalization in inference mode whose parameters are constant:
/// scale = γ / sqrt(variance + ε), and shift = β − scale · mean.
std::optional<Affine> affine_of_batch_norm(const Node& norm, const Graph& graph);

/// Changes layers' weights and biases. Other readers of those constants keep the old values.
class LayerEditor {
 public:
  explicit LayerEditor(Graph& graph);

  /// W' = scale · W, and b' = scale · b + shift.
  void apply(const Affine& affine, const LinearLayer& layer);
  /// As if each channel of its input were multiplied.
  void scale_inputs(const std::vector<float>& factors, const LinearLayer& layer);

 private:
  void scale_weight(const LinearLayer& layer, const std::vector<float>& per_output,
                    const std::vector<float>& per_input);

  Graph& graph_;
  Names names_;
  NameSet shared_;
};

/// What the one reader of a layer's output does to it, if that is affine.
using AsAffine =
    std::function<std::optional<Affine>(const Node& reader, const LinearLayer&, const Graph&)>;

/// Folds such readers into the layers before them, which take over their outputs' names. Returns
/// how many they were.
size_t fold_affine(Graph& graph, const AsAffine& as_affine);

/// The layer whose result the tensor is, with or without an Add for its bias.
std::optional<LinearLayer> layer_writing(const std::string& tensor, const GraphIndex& index);

}  // namespace quantscope::passes
