#include "core/dumps/formats/ascend/om_graph.h"

#include <nlohmann/json.hpp>

#include <algorithm>

#include "core/base/error.h"
#include "core/dumps/formats/ascend/ascend_names.h"
#include "core/dumps/formats/name_parts.h"
#include "core/io/limits.h"
#include "core/io/text.h"

namespace quantscope::dumps {
namespace {

using nlohmann::json;

const json& none() {
  static const json kNull;
  return kNull;
}

/// Null if there is none: the file leaves out whatever has its default value.
const json& member(const json& object, const char* key) {
  const auto found = object.find(key);
  return found == object.end() ? none() : *found;
}

template <typename T>
T get_or(const json& value, const T& otherwise) {
  return value.is_null() ? otherwise : value.get<T>();
}

std::string text_of(const json& value) { return get_or(value, std::string()); }

/// The entry {key, value}, or null.
const json& entry_of(const json& owner, const char* key) {
  for (const json& entry : member(owner, "attr")) {
    if (member(entry, "key") == key) return entry;
  }
  return none();
}

/// `kind` is "s", "i" or "list".
const json& attribute(const json& owner, const char* key, const char* kind) {
  return member(member(entry_of(owner, key), "value"), kind);
}

struct Edge {
  std::string producer;
  size_t output = 0;
};

struct Operator {
  const json* source = nullptr;
  std::string name;
  std::string type;
  int64_t id = 0;
  std::vector<Edge> inputs;
  /// The source model's nodes that it computes, wholly or in part. None if the compiler put it in.
  NameSet nodes;

  bool is_input() const { return type == "Data" || type == "AippData" || type == "RefData"; }
};

Operator operator_of(const json& source) {
  constexpr const char* kNames = "_datadump_original_op_names";
  Operator op{.source = &source,
              .name = source.at("name").get<std::string>(),
              .type = text_of(member(source, "type")),
              .id = get_or(member(source, "id"), int64_t{0})};
  for (const json& input : member(source, "input")) {
    std::string_view producer = input.get_ref<const std::string&>();
    if (const std::optional<uint64_t> output = cut_number(producer, ":")) {
      op.inputs.push_back({std::string(producer), static_cast<size_t>(*output)});
    }
  }
  if (entry_of(source, kNames).is_null()) op.nodes.insert(op.name);
  for (const json& node : member(attribute(source, kNames, "list"), "s")) {
    if (!text_of(node).empty()) op.nodes.insert(text_of(node));
  }
  return op;
}

AscendStorage storage_of(const json& output) {
  AscendStorage storage{
      .format = text_of(member(output, "layout")),
      .logical_format = text_of(attribute(output, "_datadump_origin_format", "s"))};
  if (storage.logical_format.empty()) {
    storage.logical_format = text_of(attribute(output, "origin_format", "s"));
  }
  if (const json& sizes = member(attribute(output, "origin_shape", "list"), "i");
      !sizes.is_null()) {
    storage.logical_shape = sizes.get<Shape>();
  }
  return storage;
}

bool quantizes(const Operator& op) {
  const auto in_name = [&](const char* mark) { return op.name.find(mark) != std::string::npos; };
  return op.type == "AscendQuant" || in_name("_quant_layer") || in_name("/AscendQuant") ||
         in_name(".quant");
}

/// Finds the origins within one graph, taking the operators in their order.
class Tracer {
 public:
  Tracer(const json& graph, OmGraph& result) : result_(result) {
    for (const json& source : member(graph, "op")) ops_.push_back(operator_of(source));
    std::ranges::stable_sort(ops_, {}, &Operator::id);
    for (const Operator& op : ops_) {
      for (const std::string& node : op.nodes) computing_[node].push_back(&op);
      if (op.type == "Aipp" && !op.inputs.empty()) frames_.insert(op.inputs.front().producer);
    }
    for (const Operator& op : ops_) add(op);
  }

 private:
  void add(const Operator& op) {
    OmOperator added;
    bool reads_codes = quantizes(op);
    for (const Edge& edge : op.inputs) {
      const auto producer = result_.find(as_in_file_names(edge.producer));
      const bool known = producer != result_.end() && edge.output < producer->second.outputs.size();
      added.inputs.push_back(known ? producer->second.outputs[edge.output] : OmTensor());
      reads_codes = reads_codes || writing_codes_.contains(edge.producer);
    }
    for (const json& output : member(*op.source, "output_desc")) {
      OmTensor tensor{.storage = storage_of(output)};
      if (reads_codes && text_of(member(output, "dtype")).find("INT") != std::string::npos) {
        writing_codes_.insert(op.name);  // codes and accumulators, which the source model lacks
      } else if (op.is_input()) {
        if (!frames_.contains(op.name)) make_input(tensor, op);
      } else if (const Operator* input = input_behind_aipp(op)) {
        make_input(tensor, *input);
      } else {
        find_origin(tensor, op, output, added.outputs.size());
      }
      added.outputs.push_back(std::move(tensor));
    }
    result_[as_in_file_names(op.name)] = std::move(added);
  }

  const Operator* input_named(std::string_view name) const {
    const auto found = computing_.find(name);
    const bool is_input = found != computing_.end() && found->second.front()->is_input();
    return is_input ? found->second.front() : nullptr;
  }

  const Operator* input_behind_aipp(const Operator& op) const {
    return op.type == "Aipp" && !op.inputs.empty() ? input_named(op.inputs.front().producer)
                                                   : nullptr;
  }

  static void make_input(OmTensor& tensor, const Operator& input) {
    tensor.origin = input.name;
    tensor.model_input = get_or(attribute(*input.source, "index", "i"), size_t{0});
  }

  void find_origin(OmTensor& tensor, const Operator& op, const json& output, size_t index) const {
    std::string origin = text_of(attribute(output, "_datadump_origin_name", "s"));
    if (origin.empty()) {
      if (op.nodes.size() != 1 || computing_.at(*op.nodes.begin()).size() != 1) return;
      origin = *op.nodes.begin();
    }
    // A TransData before a convolution carries the convolution's name, but holds its input.
    const auto computing = computing_.find(origin);
    if (op.nodes.empty() && computing != computing_.end() && computing->second.back() > &op) return;
    tensor.origin = origin;
    if (input_named(origin) == nullptr) {
      tensor.origin_index = get_or(attribute(output, "_datadump_origin_output_index", "i"), index);
    }
  }

  OmGraph& result_;
  std::vector<Operator> ops_;
  ByName<std::vector<const Operator*>> computing_;  ///< by node
  NameSet frames_;                                  ///< inputs that AIPP has yet to prepare
  NameSet writing_codes_;
};

}  // namespace

OmGraph read_om_graph(const File& file, std::string_view name) {
  OmGraph result;
  try {
    const json root = json::parse(limited_json(read_text(file, name), name));
    for (const json& graph : member(root, "graph")) Tracer(graph, result);
  } catch (const json::exception&) {
    result.clear();
  }
  if (result.empty()) {
    throw InputError(name, "it is damaged, or is not the JSON of an om model",
                     "Make it with atc --mode=1");
  }
  return result;
}

}  // namespace quantscope::dumps
