#pragma once

#include "core/encodings/encoding.h"
#include "core/graph/graph.h"

namespace quantscope::inline encodings {

/// What makes a float graph a quantized one. A node goes by its first output.
struct Encodings {
  /// Activations and constants, as all of their readers see them. A constant's codes are those
  /// nearest to its values.
  ByName<Encoding> tensors;
  /// Nodes that convert their operands themselves: all of them to float16, or their input to
  /// dynamic codes, which they multiply by their weights' codes. An Identity decodes them again.
  ByName<Encoding> nodes;
  /// Inputs and outputs of the graph that its caller sees as codes.
  NameSet coded_ends;
  /// Nodes that stay as they were in the quantized model, as no float operator and encoding can
  /// express them.
  NameSet opaque;
  bool has_float16_scales = false;  ///< its quantizers read and yield float16

  bool is_float16(std::string_view node) const;
  bool is_dynamic(std::string_view node) const;
};

/// A quantized model, in the form in which it is edited.
struct EncodedModel {
  Model model;  ///< float32 throughout
  Encodings encodings;
};

/// Gives each constant that has an encoding the values of its codes.
void round_constants(EncodedModel& model);

}  // namespace quantscope::inline encodings
