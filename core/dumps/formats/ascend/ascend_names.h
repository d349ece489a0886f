#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "core/tensor/tensor.h"

namespace quantscope::dumps {

/// What the name of a file in an Ascend dump says.
struct AscendName {
  enum class Kind : uint8_t {
    op_dump,    ///< TYPE.OP.TASK[.STREAM].TIME: a header, then the operator's inputs and outputs
    converted,  ///< that name, then .input.I or .output.I and more: one tensor of it
    node_npy,   ///< NODE.I.TIME.npy, from the ONNX model
    node_dump,  ///< NODE.I.TIME.pb: the same, in the form of an operator's dump
  };

  Kind kind = Kind::op_dump;
  std::string op_type;
  std::string op;
  uint64_t time = 0;  ///< in microseconds
  bool is_input = false;
  size_t index = 0;

  // Of a converted file, where its name has them.
  bool is_raw = false;
  bool is_plain = false;  ///< the converter has undone the device's layout
  std::string format;
  Shape shape;
  ElementType type = ElementType::undefined;
};

std::optional<AscendName> parse_ascend_name(std::string_view file_name);

/// An operator's name as it appears in file names.
std::string as_in_file_names(std::string_view op);

}  // namespace quantscope::dumps
