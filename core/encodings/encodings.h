#pragma once

#include "core/encodings/encoding.h"
#include "core/graph/graph.h"

namespace quantscope::inline encodings {

/// What makes a float graph a quantized one. A node goes by its first output.
struct Encodings {
  /// Activations and constants, as all of their readers see them. A constant's codes are those
  /// nearest to its values.
  ByName<Encoding> tensors;
  /// MatMul nodes that find a uint8 encoding for their first operand as they run.
  NameSet dynamic;
  /// Nodes that compute in float16.
  NameSet half;
  /// Inputs and outputs of the graph that its caller sees as codes.
  NameSet coded_ends;
};

/// A quantized model, in the form in which it is edited.
struct EncodedModel {
  Model model;  ///< float32 throughout
  Encodings encodings;
};

/// Gives each constant that has an encoding the values of its codes.
void round_constants(EncodedModel& model);

}  // namespace quantscope::inline encodings
