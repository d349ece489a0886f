#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/encodings/grid.h"
#include "core/graph/graph.h"
#include "core/kernels/arithmetic.h"

namespace quantscope::targets {

/// What one scale may cover at the least. From coarse to fine.
enum class Granularity : uint8_t { tensor, channel, block };

/// The encodings that a chip has for one kind of tensor.
struct CodeRules {
  std::vector<ElementType> types;  ///< empty for any
  bool symmetric = false;          ///< every zero point is 0
  Granularity granularity = Granularity::block;
  bool power_of_two = false;

  bool has(ElementType type) const;
  /// The nearest to codes of this type: as wide if it can, and then with the same sign.
  Grid grid_for(ElementType wish) const;
};

enum class BiasScale : uint8_t {
  given,        ///< as the model has it
  accumulator,  ///< the input's times the weights'
  own,          ///< any power of two
  none,         ///< it is a float
};

/// What becomes of the scales that a chip could keep.
enum class Derivation : uint8_t {
  kept,
  shift_chain,  ///< each follows from those before it, as in TIDL's symmetric mode
  from_ranges,  ///< found again from ranges and weights, as in its asymmetric mode
};

/// Which encoding a node and its input share, if they must.
enum class Tie : uint8_t { input, widest };

/// How a vendor's tools print a scale.
enum class Notation : uint8_t { scale, reciprocal, position };

/// Both ends count.
struct Interval {
  int least = 0;
  int most = 0;
};

/// Differences between fix positions, by the names that AMD gives them.
struct ShiftLimits {
  std::optional<Interval> cut;   ///< input + weight − output
  std::optional<Interval> bias;  ///< input + weight − bias; below 0, its least grows by the cut
  std::optional<Interval> add_read;
  std::optional<Interval> add_write;
  std::optional<Interval> mul_write;
};

/// Operators whose codes span a given range, whatever the model says.
struct FixedOutput {
  NameSet operators;
  Range range;
};

/// What some nodes have to meet. An empty list or a 0 demands nothing.
struct NodeLimits {
  NameSet operators;
  // These two narrow down the nodes that it is about.
  std::optional<bool> depthwise;
  int64_t at_stride = 0;

  std::vector<int64_t> kernels;
  std::vector<int64_t> strides;
  int64_t max_kernel = 0;
  int64_t max_stride = 0;
  int64_t max_dilation = 0;
  int64_t max_channels = 0;
  int64_t max_plane = 0;
  bool equal_strides = false;
  bool constant_weights = false;
};

struct Target;

/// Another way to compile for the same chip.
struct Mode {
  std::string summary;
  std::string options;
  std::string caveat;
  std::shared_ptr<const Target> target;
};

/// A chip with its compiler. The defaults are ONNX's, which keeps every encoding.
struct Target {
  std::string name;
  std::string description;
  std::string options;  ///< those of the vendor's that choose this mode
  std::string checked_against;
  Notation notation = Notation::scale;

  CodeRules activations;
  CodeRules weights;         ///< of a Conv
  CodeRules matrix_weights;  ///< of other products
  kernels::Rounding weight_rounding = kernels::Rounding::half_even;
  BiasScale bias_scale = BiasScale::given;
  kernels::ByWidth bias_bits = {32, 64};

  Derivation scales = Derivation::kept;
  bool pins_outputs = false;  ///< in a shift chain, a ReLU6 or a Clip fixes a layer's output scale
  bool fuses_clamps = false;  ///< no quantizer is left between a layer and its Relu or Clip
  bool hardens_sigmoid = false;  ///< a Sigmoid becomes a HardSigmoid
  NameSet tied;
  Tie tie = Tie::input;
  std::vector<FixedOutput> fixed_outputs;
  ShiftLimits shifts;
  kernels::Arithmetic arithmetic;
  bool is_inexact_in_16_bits = false;  ///< its products lose more there than `arithmetic` does

  /// It computes nothing in float, so `quantize` gives every tensor codes.
  bool needs_codes_everywhere = false;
  std::vector<std::string> passes;  ///< that `quantize` runs first, as its flags name them
  bool static_shapes = false;
  NameSet operators;  ///< besides the tied ones; empty for any
  std::vector<NodeLimits> limits;
  bool rejects_others = false;  ///< rather than leave them to the CPU

  std::string wide_option;  ///< the vendor's, that names the layers to run in 16 bits
  std::vector<Mode> alternatives;

  /// It has no rules for codes, and runs whatever ONNX Runtime does.
  bool is_processor() const { return activations.types.empty(); }
  const CodeRules& weights_of(const Node& product) const {
    return product.op_type == "Conv" ? weights : matrix_weights;
  }
};

}  // namespace quantscope::targets
