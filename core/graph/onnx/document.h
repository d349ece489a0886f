#pragma once

#include <string>
#include <vector>

#include "core/graph/onnx/onnx_file.h"

namespace quantscope::inline graph {

/// A model with what else its file says: no run needs that, but a rewritten file should keep it.
struct Document {
  Model model;
  /// Those that are listed among the inputs too, so that a caller may overrule them.
  NameSet listed_constants;
  Opaque header;  ///< the names, versions and descriptions of the model and its graph
};

/// As `load_model`.
Document load_document(const Files& files, const std::string& path);

/// As `model_files`, and with the types of the main graph's tensors, which vendors' tools rely on.
std::vector<NamedBytes> document_files(const Document& document, const std::string& name);

}  // namespace quantscope::inline graph
