#include "core/run/model_inputs.h"

#include "core/graph/graph_index.h"
#include "core/graph/onnx/onnx_file.h"
#include "core/graph/operators.h"
#include "core/samples/text/token_inputs.h"

namespace quantscope::inline run {
namespace {

/// The rows of the smallest table that a tensor indexes.
std::optional<int64_t> index_limit(const GraphIndex& index, const std::string& tensor) {
  std::optional<int64_t> limit;
  const auto at_most = [&](std::optional<int64_t> rows) {
    if (rows) limit = std::min(*rows, limit.value_or(*rows));
  };
  const auto rows_of = [&](std::string table, int64_t axis) -> std::optional<int64_t> {
    for (const Node* step; (step = index.producer(table)); table = step->input(0)) {
      if (step->is("Reshape")) return std::nullopt;
      // A head and an embedding may share one table.
      if (step->is("Transpose")) axis = axis == 0 ? 1 : 0;
    }
    const Tensor* constant = index.graph().constant(table);
    const auto along = constant ? resolve_axis(axis, constant->rank()) : std::nullopt;
    return along ? std::optional(constant->shape()[*along]) : std::nullopt;
  };
  for (const Node* reader : index.readers(tensor)) {
    if (reader->op_type.starts_with("Gather") && reader->input(1) == tensor) {
      at_most(rows_of(reader->input(0), reader->get<int64_t>("axis", 0)));
    } else if (reader->op_type.ends_with("EmbedLayerNormalization") && reader->input(0) == tensor) {
      at_most(rows_of(reader->input(2), 0));
    } else if ((moves_elements(reader->op_type) || reader->op_type == "Cast") &&
               reader->input(0) == tensor) {
      at_most(index_limit(index, reader->outputs[0]));
    }
  }
  return limit;
}

}  // namespace

std::vector<InputSpec> inputs_of(const Model& model) {
  const GraphIndex index(model.graph);
  std::vector<InputSpec> specs;
  for (const std::string& name : model.graph.inputs) {
    const ElementType element = model.graph.element_type(name);
    if (!is_numeric(element)) {
      throw InputError(model.path, "its input '" + name + "' is not a tensor of numbers",
                       "Cut the model after the nodes that turn it into one");
    }
    const ValueType& type = model.graph.types.at(name);
    specs.push_back({.name = name,
                     .type = element,
                     .shape = type.shape,
                     .size_names = type.size_names,
                     .index_limit = is_integer(element) ? index_limit(index, name) : std::nullopt,
                     .model = model.path});
  }
  if (const InputSpec* ids = token_input(specs)) {
    InputSpec& own = specs[ids - specs.data()];
    for (const std::string& output : model.graph.outputs) {
      const Shape* shape = model.graph.shape(output);
      if (!shape || !scores_the_vocabulary(output, *shape, own.index_limit)) continue;
      own.predicts_tokens = true;
      // In a merged decoder, the embedding table is within the branches.
      if (!own.index_limit) own.index_limit = shape->back();
    }
    const bool has_logits = std::ranges::count(model.graph.outputs, "logits") > 0;
    own.predicts_tokens |=
        has_logits && std::ranges::count(specs, InputRole::cache, &InputSpec::role) > 0;
    own.is_classified = has_logits && !own.predicts_tokens;
  }
  return specs;
}

std::unique_ptr<Samples> open_inputs(const Files& files, const std::vector<InputSpec>& inputs,
                                     const DataOptions& options) {
  return open_samples({files, load_tensor}, inputs, options);
}

std::vector<std::string> idle_image_flags(const DataOptions& options) {
  std::vector<std::string> warnings;
  for (const auto* values :
       {&options.preprocess, &options.normalize, &options.mean, &options.std, &options.color}) {
    for (const std::string& value : *values) {
      if (value.starts_with("candidate:"))
        warnings.push_back("'" + value +
                           "' has no effect: only 'compare' prepares a candidate's images.");
    }
  }
  return warnings;
}

}  // namespace quantscope::inline run
