#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "core/base/files.h"
#include "core/base/runtime.h"
#include "core/graph/graph.h"
#include "core/io/archives/zip.h"

namespace quantscope::inline graph {

/// With its external data read, its functions inlined and its nodes in order.
Model load_model(const Files& files, const std::string& path);

/// The paths of the files in which a model keeps weights, whether or not they exist.
std::vector<std::string> external_data_paths(const Files& files, const std::string& path);

/// The one TensorProto of a .pb file. `name` is what errors call the file.
Tensor load_tensor(const File& file, std::string_view name);
/// Likewise, after the name that it has in the file, which may be empty.
std::pair<std::string, Tensor> load_named_tensor(const File& file, std::string_view name);

/// The inverse.
std::string tensor_file(const std::string& name, const Tensor& tensor);

/// About what protobuf can hold.
inline constexpr uint64_t kMostInlineBytes = 2'000'000'000;

/// The file `name`, and `name`.data if the constants come to more than `most_bytes`.
std::vector<NamedBytes> model_files(const Model& model, const std::string& name,
                                    uint64_t most_bytes = kMostInlineBytes);

/// The model and its weights as a runtime takes them.
SessionRequest session_request(const Model& model);

}  // namespace quantscope::inline graph
