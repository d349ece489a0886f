#pragma once

#include <exception>
#include <optional>
#include <string>
#include <vector>

#include "core/dumps/formats/reader.h"
#include "core/side_files/formats.h"

namespace quantscope::dumps {

/// What a side file says of an activation.
struct DeclaredTensor {
  std::string name;
  std::optional<Encoding> encoding;
  ElementType type = ElementType::undefined;
  std::optional<Shape> shape;  ///< as stored
  std::string layout;
  DumpRole role = DumpRole::result;
};

struct TensorTable {
  std::vector<DeclaredTensor> tensors;
  bool in_run_order = false;
};

// These throw InputError.

/// The converter's <model>_net.json, or the graph that ONNX Runtime's QNN provider writes.
TensorTable read_qnn_net(const DumpFile& file);
/// qnn-net-run's execution_metadata.yaml.
TensorTable read_qnn_metadata(const DumpFile& file);
/// Of versions 0.4.0 to 2.1.0.
TensorTable read_aimet_encodings(const DumpFile& file);
TensorTable read_tensorrt_cache(const DumpFile& file);

}  // namespace quantscope::dumps
