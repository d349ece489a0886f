#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/align/output_pairs.h"
#include "core/base/host.h"
#include "core/encodings/encodings.h"
#include "core/graph/linear_layer.h"
#include "core/metrics/task.h"
#include "core/quantize/range_groups.h"
#include "core/samples/samples.h"

namespace quantscope::quantize {

/// One of the reference's layers, as the quantized model has it.
struct PairedLayer {
  std::string name;  ///< the layer's tensor in the reference
  std::string node;  ///< and its first node there
  std::string op_type;
  std::vector<std::string> inputs;  ///< the layers that feed it there

  std::vector<size_t> nodes;           ///< by position
  std::vector<std::string> tensors;    ///< those that they write, or the input that it is
  std::vector<std::string> constants;  ///< those in float32 that they read
  std::optional<LinearLayer> linear;   ///< if its weights are encoded
  /// The position of a clamp that the reference has, and that no encoding stands in for.
  std::optional<size_t> dropped_activation;
};

/// Any tool's quantized model, laid open beside the float model that it was made from. The two
/// graphs have the same tensors, and their nodes in the same places.
struct ModelPair {
  EncodedModel given;  ///< computes what the quantized model does, but takes and yields numbers
  Model exact;         ///< with the reference's constants and activations, and static types
  NameSet coded_ends;  ///< the inputs and outputs that the quantized model has as codes
  std::vector<PairedLayer> layers;  ///< in graph order
  ByName<size_t> layer_of;          ///< for each activation
  std::vector<RangeGroup> groups;
  std::vector<metrics::OutputPair> outputs;
  metrics::TaskEvidence task_evidence;

  const Graph& graph() const { return exact.graph; }
  /// Null if the tensor is not encoded.
  const Encoding* encoding(std::string_view tensor) const;
  /// Whether anything in the layer is encoded or in float16.
  bool is_quantized(const PairedLayer& layer) const;
};

/// Runs both models on `sample`, which fits the reference. Throws InputError if they do not run, or
/// if the quantized one cannot be lifted.
ModelPair pair_models(const Model& reference, const Model& quantized, const Sample& sample,
                      const Host& host);
/// For want of a float model, `exact` has the decoded constants, and the layers their own names.
ModelPair pair_models(const Model& quantized);

/// The grid that most of the model's activations lie on, with codes of the type `codes`.
Grid activation_grid(const EncodedModel& model, ElementType codes);
/// Likewise for weights that are encoded like `weight`.
Grid weight_grid(const ModelPair& models, const Encoding& weight);

}  // namespace quantscope::quantize
