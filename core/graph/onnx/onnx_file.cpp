#include "core/graph/onnx/onnx_file.h"

#include <google/protobuf/io/zero_copy_stream_impl_lite.h>
#include <onnx/defs/schema.h>
#include <onnx/inliner/inliner.h>

#include <array>
#include <limits>

#include "core/base/error.h"
#include "core/graph/onnx/document.h"
#include "core/graph/onnx/proto.h"

namespace quantscope::inline graph {
namespace {

/// Feeds protobuf in slices, so that a model is never in memory twice.
class FileStream final : public google::protobuf::io::CopyingInputStream {
 public:
  explicit FileStream(const File& file) : file_(file) {}

  int Read(void* buffer, int size) override {
    const auto count = static_cast<size_t>(std::min<uint64_t>(size, file_.size() - offset_));
    file_.read(offset_, {static_cast<std::byte*>(buffer), count});
    offset_ += count;
    return static_cast<int>(count);
  }

 private:
  const File& file_;
  uint64_t offset_ = 0;
};

bool parse(const File& file, google::protobuf::MessageLite& message) {
  const auto slice_bytes = static_cast<int>(std::min<uint64_t>(file.size(), 1 << 20));
  FileStream stream(file);
  google::protobuf::io::CopyingInputStreamAdaptor adaptor(&stream, slice_bytes);
  return message.ParseFromZeroCopyStream(&adaptor);
}

struct OtherFormat {
  size_t offset;
  std::string_view magic;
  std::string_view cause;
  std::string_view next_step;
};

constexpr std::string_view kExport = "Export the model to ONNX";
constexpr std::string_view kGiveModel = "Give an .onnx file here, and data with --data";
constexpr auto kOtherFormats = std::to_array<OtherFormat>({
    {0, "version https://git-lfs", "it is a Git LFS pointer, not the model itself",
     "Run 'git lfs pull' in its repository"},
    {0, "PK\3\4", "it is a zip archive, such as a PyTorch checkpoint, not an ONNX model",
     "Unpack it, or export the model to ONNX"},
    {0, "\x1f\x8b", "it is gzip data, not an ONNX model", "Unpack it"},
    {0, "\x89HDF", "it is an HDF5 file, such as a Keras model, not an ONNX model", kExport},
    {0, "GGUF", "it is a GGUF model, not an ONNX model", kExport},
    {4, "TFL3", "it is a TensorFlow Lite model, not an ONNX model", kExport},
    {4, "ORTM", "it is in ONNX Runtime's .ort format", "Give the .onnx file that it was made from"},
    {0, "\x93NUMPY", "it is a NumPy array, not an ONNX model", kGiveModel},
    {0, "\x89PNG", "it is a PNG image, not an ONNX model", kGiveModel},
    {0, "\xff\xd8\xff", "it is a JPEG image, not an ONNX model", kGiveModel},
    {0, "<", "it is a web page or XML, not an ONNX model", "Download the raw file"},
});

[[noreturn]] void explain_failure(const File& file, const std::string& path) {
  const std::string head = read_some(file, 0, 64);
  if (head.empty()) throw InputError(path, "it is empty", "Copy or export the model again");
  for (const OtherFormat& other : kOtherFormats) {
    if (head.size() > other.offset && head.substr(other.offset).starts_with(other.magic)) {
      throw InputError(path, other.cause, other.next_step);
    }
  }
  if (file.size() > static_cast<uint64_t>(std::numeric_limits<int32_t>::max())) {
    throw InputError(path, "it is over 2 GB, more than one ONNX file can hold",
                     "Save the model with external data");
  }
  // Every exporter writes the IR version first.
  if (head.starts_with('\x08')) {
    throw InputError(path, "it starts like an ONNX model, but is truncated or damaged",
                     "Copy or download it again");
  }
  throw InputError(path, "it is not an ONNX model", "Give an .onnx file");
}

onnx::ModelProto parse_model(const Files& files, const std::string& path) {
  if (files.kind(path) == PathKind::folder) {
    throw InputError(path, "it is a folder, not an ONNX model", "Give an .onnx file");
  }
  const std::shared_ptr<const File> file = files.open(path);
  onnx::ModelProto proto;
  if (!parse(*file, proto) || proto.graph().output().empty() || proto.opset_import().empty()) {
    explain_failure(*file, path);
  }
  return proto;
}

/// The inliner moves nodes into the model, but not the imports of their domains.
void import_what_functions_import(onnx::ModelProto& proto) {
  NameSet domains;
  for (const auto& opset : proto.opset_import()) domains.insert(plain_domain(opset.domain()));
  for (const onnx::FunctionProto& function : proto.functions()) {
    for (const auto& opset : function.opset_import()) {
      if (domains.insert(plain_domain(opset.domain())).second) *proto.add_opset_import() = opset;
    }
  }
}

/// The inliner skips a function of another opset, even if its operators are the same in both.
void adopt_model_opset(onnx::ModelProto& proto) {
  const auto is_standard = [](const auto& each) { return plain_domain(each.domain()).empty(); };
  const auto wanted = std::ranges::find_if(proto.opset_import(), is_standard);
  if (wanted == proto.opset_import().end()) return;
  for (onnx::FunctionProto& function : *proto.mutable_functions()) {
    for (onnx::OperatorSetIdProto& own : *function.mutable_opset_import()) {
      const auto is_alike = [&](const onnx::NodeProto& node) {
        const auto schema_in = [&](int64_t opset) {
          return onnx::OpSchemaRegistry::Schema(node.op_type(), static_cast<int>(opset));
        };
        return !is_standard(node) || schema_in(own.version()) == schema_in(wanted->version());
      };
      if (is_standard(own) && std::ranges::all_of(function.node(), is_alike))
        own.set_version(wanted->version());
    }
  }
}

struct ExternalPaths {
  void add(const onnx::GraphProto& graph) {
    for (const auto& tensor : graph.initializer()) paths.insert(external_path(tensor, source));
    for (const auto& node : graph.node()) add(node);
  }
  void add(const onnx::NodeProto& node) {
    for (const auto& attribute : node.attribute()) {
      paths.insert(external_path(attribute.t(), source));
      add(attribute.g());
    }
  }

  ProtoSource source;
  NameSet paths;
};

Opaque header_of(const onnx::ModelProto& proto) {
  onnx::ModelProto header;
  if (proto.has_domain()) header.set_domain(proto.domain());
  if (proto.has_model_version()) header.set_model_version(proto.model_version());
  if (proto.has_doc_string()) header.set_doc_string(proto.doc_string());
  const onnx::GraphProto& graph = proto.graph();
  if (!graph.name().empty()) header.mutable_graph()->set_name(graph.name());
  if (graph.has_doc_string()) header.mutable_graph()->set_doc_string(graph.doc_string());
  return {header.SerializeAsString()};
}

/// `amend` sees the message before it is serialized.
std::vector<NamedBytes> files_of(const Model& model, const std::string& name, uint64_t most_bytes,
                                 const std::function<void(onnx::ModelProto&)>& amend) {
  uint64_t bytes = 0;
  for_each_graph(model.graph, [&](const Graph& graph) {
    for (const auto& constant : graph.constants) bytes += constant.second.bytes().size();
  });
  ExternalData data{.name = name + ".data"};
  onnx::ModelProto proto = to_stored_proto(model, bytes > most_bytes ? &data : nullptr);
  if (amend) amend(proto);
  std::vector<NamedBytes> files;
  files.push_back({name, proto.SerializeAsString()});
  if (!data.bytes.empty()) files.push_back({data.name, std::move(data.bytes)});
  return files;
}

}  // namespace

Model load_model(const Files& files, const std::string& path) {
  return load_document(files, path).model;
}

Document load_document(const Files& files, const std::string& path) {
  onnx::ModelProto proto = parse_model(files, path);
  if (!proto.functions().empty()) {
    import_what_functions_import(proto);
    try {
      adopt_model_opset(proto);
      onnx::inliner::InlineLocalFunctions(proto);
    } catch (const std::runtime_error& error) {
      throw InputError(path, std::string("its functions cannot be inlined: ") + error.what(),
                       "Export the model without local functions");
    }
  }
  Document document{from_proto(proto, {&files, path}), {}, header_of(proto)};
  for (const onnx::ValueInfoProto& input : proto.graph().input()) {
    if (document.model.graph.constant(input.name())) document.listed_constants.insert(input.name());
  }
  return document;
}

std::vector<std::string> external_data_paths(const Files& files, const std::string& path) {
  const onnx::ModelProto proto = parse_model(files, path);
  ExternalPaths found{.source = {&files, path}};
  found.add(proto.graph());
  for (const onnx::FunctionProto& function : proto.functions()) {
    for (const onnx::NodeProto& node : function.node()) found.add(node);
  }
  found.paths.erase("");
  return {found.paths.begin(), found.paths.end()};
}

Tensor load_tensor(const File& file, std::string_view name) {
  return load_named_tensor(file, name).second;
}

std::pair<std::string, Tensor> load_named_tensor(const File& file, std::string_view name) {
  onnx::TensorProto proto;
  if (!parse(file, proto) || !proto.has_data_type()) {
    throw InputError(name, "it is not an ONNX TensorProto",
                     "Save it with onnx.save_tensor, or as an npy file");
  }
  return {proto.name(), from_proto(proto, {.path = std::string(name)})};
}

std::string tensor_file(const std::string& name, const Tensor& tensor) {
  onnx::TensorProto proto = to_proto(tensor);
  proto.set_name(name);
  return proto.SerializeAsString();
}

std::vector<NamedBytes> model_files(const Model& model, const std::string& name,
                                    uint64_t most_bytes) {
  return files_of(model, name, most_bytes, nullptr);
}

std::vector<NamedBytes> document_files(const Document& document, const std::string& name) {
  return files_of(document.model, name, kMostInlineBytes, [&](onnx::ModelProto& proto) {
    proto.MergeFromString(document.header.bytes);
    declare_tensors(document.model.graph, document.listed_constants, *proto.mutable_graph());
  });
}

SessionRequest session_request(const Model& model) {
  SessionRequest request;
  request.model = to_proto(model, request.weights).SerializeAsString();
  return request;
}

}  // namespace quantscope::inline graph
