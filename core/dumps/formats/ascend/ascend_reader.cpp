#include <algorithm>
#include <format>
#include <set>

#include "core/base/error.h"
#include "core/dumps/formats/ascend/ascend_header.h"
#include "core/dumps/formats/ascend/ascend_run.h"
#include "core/dumps/formats/ascend/om_graph.h"
#include "core/dumps/formats/name_parts.h"
#include "core/dumps/formats/readers.h"
#include "core/dumps/formats/stored_values.h"
#include "core/dumps/paths.h"

namespace quantscope::dumps {
namespace {

using Kind = AscendName::Kind;
constexpr std::string_view kOperandPrefix = "input_";

/// In msprobe's tree it lies in `model`; elsewhere it is known by the om model's name.
bool may_be_om_json(const DumpFile& file, const AscendRun& run, std::string_view dump_name) {
  const std::string_view stem = without_extension(file_name(file.path));
  return stem.ends_with(".om") || stem == dump_name ||
         ("/" + run.folder + "/").find("/" + std::string(stem) + "/") != std::string::npos;
}

size_t count_known(const OmGraph& graph, const AscendRun& run) {
  return std::ranges::count_if(run.iterations.front().files, [&](const AscendFile& file) {
    return graph.contains(file.name.op);
  });
}

/// The one that knows most of the run's operators; among equals, the one that the user named.
OmGraph find_om_graph(DumpListing& listing, const AscendRun& run, Dump& dump) {
  OmGraph best;
  DumpFile* source = nullptr;
  const auto consider = [&](DumpFile& file, bool expected) {
    if (extension(file.path) != ".json") return;
    try {
      OmGraph graph = read_om_graph(*file.open(), file.path);
      if (count_known(graph, run) <= count_known(best, run)) return;
      best = std::move(graph);
      source = &file;
    } catch (const InputError& error) {
      if (expected) dump.skipped.push_back({file.path, error.cause()});
    }
  };
  for (DumpFile& file : listing.side_files) consider(file, false);
  for (DumpFile& file : listing.files) consider(file, file.taken);
  for (DumpFile& file : listing.nearby) {
    if (may_be_om_json(file, run, listing.name)) consider(file, false);
  }
  if (source != nullptr) source->taken = true;
  dump.notes.push_back(source != nullptr
                           ? "The operators' source nodes come from " + source->path + "."
                           : "No om JSON was found, so fused operators keep the device's names; "
                             "give it with --side-file, or name msprobe's whole folder.");
  return best;
}

/// msprobe reads an int64 initializer as float64, which makes tiny numbers and NaNs of it.
void fix_misread_integers(DumpTensor& tensor) {
  constexpr uint64_t kLongest = 1 << 16;
  constexpr int64_t kLargest = int64_t{1} << 40;
  if (tensor.type != ElementType::float64 || tensor.elements > kLongest) return;
  const auto read = [read = tensor.read] {
    RawTensor raw = read().raw();
    raw.element_type = static_cast<int>(ElementType::int64);
    return Tensor(std::move(raw));
  };
  const Tensor integers = read();
  const bool are_sizes = std::ranges::all_of(integers.values<int64_t>(), [](int64_t value) {
    return (value > -kLargest && value < kLargest) || value == INT64_MAX || value <= -INT64_MAX;
  });
  if (!are_sizes) return;
  tensor.type = ElementType::int64;
  tensor.read = read;
}

DumpTensor converted_tensor(const DumpFile& file, const AscendName& name) {
  if (!name.is_raw) return npy_tensor(file);
  if (name.type == ElementType::undefined) {
    throw InputError(file.path, "its name gives no known element type", "Convert it to npy");
  }
  DumpTensor tensor = raw_tensor(file, name.type);
  set_shape(tensor, name.shape);
  return tensor;
}

/// Gathers the tensors of one iteration.
class SampleBuilder {
 public:
  SampleBuilder(const AscendRun::Iteration& iteration, const OmGraph& graph, Dump& dump)
      : graph_(graph), dump_(dump) {
    for (const auto& [file, name] : iteration.files) {
      if (name.kind == Kind::node_npy || name.kind == Kind::node_dump) nodes_.insert(name.op);
      if (name.kind == Kind::op_dump) unconverted_.emplace(name.op, name.time);
      has_aipp_ = has_aipp_ || name.op_type == "Aipp";
    }
    has_operands_ = std::ranges::any_of(nodes_, [&](const auto& node) { return is_read(node); });
    for (const AscendFile& file : iteration.files) take(*file.file, dump, [&] { add(file); });
  }

  /// What an operator's dump says of an input goes before a headerless file.
  void add_ends(const AscendRun& run) {
    std::vector<DumpTensor> inputs;
    for (const auto& [index, file] : run.inputs) {
      if (!has_aipp_ && !inputs_.contains(index)) add_end(*file, index, true, inputs);
    }
    tensors.insert(tensors.begin(), inputs.begin(), inputs.end());
    for (const auto& [index, file] : run.outputs) add_end(*file, index, false, tensors);
  }

  std::vector<DumpTensor> tensors;

 private:
  void add(const AscendFile& entry) {
    const auto& [file, name] = entry;
    if (name.op_type == "Opdebug") {
      dump_.skipped.push_back(
          {file->path, "it holds an overflow status, and no tensor", SkippedFile::Kind::stray});
    } else if (name.kind == Kind::node_npy) {
      add_node_tensor(npy_tensor(*file), name);
    } else if (name.kind != Kind::converted) {
      for (AscendPayload& payload : list_payloads(*file, dump_.skipped)) {
        if (name.kind == Kind::node_dump) {
          add_node_tensor(std::move(payload.tensor), name);
        } else {
          add_payload(std::move(payload), name);
        }
      }
    } else if (!unconverted_.contains({name.op, name.time})) {
      add_payload({name.is_input, name.index, converted_tensor(*file, name), {name.format}}, name);
    }
  }

  bool is_read(const std::string& node) const {
    return nodes_.contains(std::string(kOperandPrefix) + node);
  }

  void add_node_tensor(DumpTensor tensor, const AscendName& name) {
    // A node's own name may start like an operand's file.
    std::string_view node = name.op;
    const bool is_operand = cut_prefix(node, kOperandPrefix) &&
                            (nodes_.contains(node) || (has_operands_ && !is_read(name.op)));
    tensor.name = is_operand ? node : name.op;
    tensor.names_node = true;
    tensor.index = name.index;
    tensor.role = is_operand ? DumpRole::operand : DumpRole::result;
    tensor.key = std::format("{}.{}", name.op, name.index);
    if (is_operand) fix_misread_integers(tensor);
    tensors.push_back(std::move(tensor));
  }

  const OmTensor* compiled(const AscendPayload& payload, const AscendName& name) const {
    const auto op = graph_.find(name.op);
    if (op == graph_.end()) return nullptr;
    const std::vector<OmTensor>& all = payload.is_input ? op->second.inputs : op->second.outputs;
    return payload.index < all.size() ? &all[payload.index] : nullptr;
  }

  void add_payload(AscendPayload payload, const AscendName& name) {
    DumpTensor& tensor = payload.tensor;
    tensor.key = std::format("{}.{}.{}.{}", name.op_type, name.op,
                             payload.is_input ? "input" : "output", payload.index);
    tensor.name = name.op;
    tensor.names_node = true;
    tensor.index = payload.index;
    tensor.role = payload.is_input ? DumpRole::operand : DumpRole::result;

    AscendStorage& storage = payload.storage;
    if (const OmTensor* known = compiled(payload, name)) {
      if (storage.format.empty()) storage.format = known->storage.format;
      if (!storage.logical_shape) storage.logical_shape = known->storage.logical_shape;
      if (!known->storage.logical_format.empty()) {
        storage.logical_format = known->storage.logical_format;
      }
      trace(tensor, *known, name);
    } else if (!payload.is_input) {
      trace_without_graph(payload, name);
    }
    if (!name.is_plain) restore_if_known(tensor, storage);
    tensors.push_back(std::move(tensor));
  }

  void trace(DumpTensor& tensor, const OmTensor& known, const AscendName& name) {
    // An input has no task of its own on the device, so it is mostly found as an operand.
    const bool is_model_input = known.model_input && inputs_.insert(*known.model_input).second;
    const bool is_slice = name.op.find("_lxslice") != std::string::npos;
    if (!is_model_input && (tensor.role == DumpRole::operand || known.origin.empty() || is_slice)) {
      return;
    }
    tensor.name = known.origin;
    tensor.from_map = true;
    tensor.names_node = known.origin_index.has_value();
    tensor.index = is_model_input ? known.model_input : known.origin_index;
    if (is_model_input) tensor.role = DumpRole::graph_input;
  }

  void trace_without_graph(AscendPayload& payload, const AscendName& name) {
    DumpTensor& tensor = payload.tensor;
    if (name.op_type == (has_aipp_ ? "Aipp" : "Data")) {
      tensor.role = DumpRole::graph_input;
      tensor.names_node = false;
      tensor.index.reset();
    } else if (!payload.origin.empty() && name.op_type != "TransData") {
      // Only the graph tells whether a TransData comes before or after the node that it names.
      trace(tensor, {payload.storage, payload.origin, payload.origin_index}, name);
    }
  }

  void add_end(DumpFile& file, size_t index, bool is_input, std::vector<DumpTensor>& to) {
    take(file, dump_, [&] {
      DumpTensor tensor = extension(file.path) == ".npy" ? npy_tensor(file) : raw_tensor(file);
      tensor.key = tensor.name;
      tensor.role = is_input ? DumpRole::graph_input : DumpRole::graph_output;
      tensor.index = index;
      to.push_back(std::move(tensor));
    });
  }

  const OmGraph& graph_;
  Dump& dump_;
  NameSet nodes_;
  std::set<std::pair<std::string, uint64_t>> unconverted_;
  std::set<size_t> inputs_;
  bool has_operands_ = false;
  bool has_aipp_ = false;  ///< the input files then hold frames, which the source model cannot take
};

}  // namespace

void read_ascend(DumpListing& listing, Dump& dump) {
  if (!dump.samples.empty()) return;
  const size_t notes = dump.notes.size();
  const std::optional<AscendRun> run = choose_ascend_run(listing, dump);
  if (!run) return;
  const bool has_operators = run->on_device && !run->iterations.front().files.empty();
  const OmGraph graph = has_operators ? find_om_graph(listing, *run, dump) : OmGraph();
  for (const AscendRun::Iteration& iteration : run->iterations) {
    SampleBuilder builder(iteration, graph, dump);
    builder.add_ends(*run);
    if (builder.tensors.empty()) continue;
    dump.samples.push_back(
        {run->iterations.size() > 1 ? iteration.name : "", std::move(builder.tensors)});
  }
  if (dump.samples.empty()) {
    dump.notes.resize(notes);
    return;
  }
  dump.format = run->on_device ? "Ascend operator dump" : "msprobe ONNX dump";
  dump.in_run_order = true;
}

}  // namespace quantscope::dumps
