#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/align/model_pair.h"
#include "core/base/host.h"
#include "core/encodings/encodings.h"
#include "core/graph/linear_layer.h"
#include "core/metrics/metric.h"
#include "core/metrics/output_tally.h"
#include "core/quantize/layout.h"
#include "core/samples/samples.h"

namespace quantscope::quantize {

/// One of the float model's layers, as the quantized model has it.
struct PairedLayer {
  std::string name;  ///< the layer's tensor in the reference
  std::string node;  ///< and its first node there
  std::string op_type;
  std::vector<std::string> inputs;  ///< the layers that feed it there
  std::optional<size_t> block;
  /// Within its block. Around the blocks, there are an "embedding" and a "head".
  std::string role;

  std::vector<size_t> nodes;           ///< by position
  std::vector<std::string> tensors;    ///< those that they write, or the input that it is
  std::vector<std::string> constants;  ///< those in float32 that they read
  std::optional<LinearLayer> linear;   ///< if its weights are encoded
  bool has_seven_bits = false;  ///< its int8 weights stay within ±64, against saturation on x86
  bool has_safe_pairs = false;  ///< its scales are so large that no pair saturates on x86
  /// The position of a clamp that the reference has, and that no encoding stands in for.
  std::optional<size_t> dropped_activation;
};

/// A layer's weight that is no rounding of the reference's.
struct ForeignWeight {
  size_t layer = 0;
  double sqnr_db = 0;      ///< against the reference's
  double rounding_db = 0;  ///< what rounding that gives
};

/// A ModelPair in the form that plans edit: the quantized model, decoded, and a copy of it with the
/// float model's values. The two graphs have the same
/// tensors, and their nodes in the same places.
struct EditablePair {
  EncodedModel given;  ///< computes what the quantized model does, but takes and yields numbers
  Model exact;         ///< with the reference's constants and activations, and static types
  NameSet coded_ends;  ///< the inputs and outputs that the quantized model has as codes
  NameSet dropped_activations;      ///< the results of the reference's clamps that it lacks
  std::vector<PairedLayer> layers;  ///< in graph order
  ByName<size_t> layer_of;          ///< for each activation
  std::vector<RangeGroup> groups;
  std::vector<metrics::OutputPair> outputs;
  metrics::TaskEvidence task_evidence;

  /// Inferred from the encodings, unless there is a `layout`. The types in its scheme mean nothing
  /// then, as each tensor keeps its own.
  QuantizeSettings settings;
  const QuantLayout* layout = nullptr;  ///< of a model that is being quantized
  size_t products = 0;                  ///< the convolutions and matrix products with weights
  std::vector<ForeignWeight> foreign_weights;  ///< among theirs

  const Graph& graph() const { return exact.graph; }
  /// Whether `exact` has the quantized model's own constants, as most are not the reference's.
  bool keeps_own_weights() const {
    return foreign_weights.size() > std::max<size_t>(products / 2, 1);
  }
  /// Null if the tensor is not encoded.
  const Encoding* encoding(std::string_view tensor) const;
  /// Whether anything in the layer is encoded or in float16.
  bool is_quantized(const PairedLayer& layer) const;
  /// Whether it has an opaque node, which stays quantized in `exact` too.
  bool is_opaque(const PairedLayer& layer) const;
};

/// The two models are the pair's as they were given: its own copies have one sample's shapes.
/// `sample` fits the reference. Throws InputError if nothing of the candidate can be edited.
EditablePair make_editable(const align::ModelPair& pair, const Model& reference,
                           const Model& quantized, const Sample& sample, const Host& host);

/// For want of a float model, `exact` has the decoded constants, and the layers their own names.
EditablePair pair_with_itself(EncodedModel quantized);

/// For a float model with static types. Its encodings have their types and no scales yet: a plan
/// must include that of `plan_for`. The model is the one that the layout's layers point into. The
/// layout must outlive the pair.
EditablePair pair_to_quantize(Model model, const QuantLayout& layout);

/// After nodes were added to both graphs. Each layer keeps its place and its tensors.
void find_layers_anew(EditablePair& models);

/// The codes that the model's scheme allows a weight with this encoding.
Grid weight_grid(const EditablePair& models, const Encoding& weight);

}  // namespace quantscope::quantize
