// Exporters spell these out, each as elementwise steps that start from one tensor and end in one:
//
//   norm   d / Sqrt(ReduceMean(d²) + ε) · γ + β,  where d is x or x − ReduceMean(x)
//   GELU   x · (1 + Erf(x / √2)) / 2,  or with the Tanh of a cubic
//
// The search goes from the Sqrt, Erf or Tanh down to where the two paths meet, and up to where they
// part.

#include <algorithm>
#include <set>

#include "core/graph/operators.h"
#include "core/graph/transformer/structure.h"

namespace quantscope::inline graph {
namespace {

using Steps = std::set<size_t>;

/// The longest form has no more steps on either side of its Sqrt, Erf or Tanh.
constexpr int kMostStepsOnOneSide = 7;

std::optional<size_t> only_reader(size_t layer, const std::vector<Layer>& layers) {
  const Layer& own = layers[layer];
  return own.readers.size() == 1 && !own.is_output ? std::optional(own.readers[0]) : std::nullopt;
}

/// The layers after `entry`, up to and including `exit`. Empty unless they form a closed group.
Steps steps_between(size_t entry, size_t exit, const std::vector<Layer>& layers) {
  Steps steps;
  for (std::vector<size_t> open = {exit}; !open.empty();) {
    const size_t at = open.back();
    open.pop_back();
    if (at == entry || !steps.insert(at).second) continue;
    if (at < entry || layers[at].last_step ||
        !is_one_of(layers[at].op_type(), {"Add", "Sub", "Mul", "Div", "Pow", "Sqrt", "Reciprocal",
                                          "ReduceMean", "Erf", "Tanh", "Cast"}))
      return {};
    open.insert(open.end(), layers[at].inputs.begin(), layers[at].inputs.end());
  }
  const auto is_inner = [&](size_t at) {
    return at == exit ||
           (!layers[at].is_output && std::ranges::all_of(layers[at].readers, [&](size_t reader) {
             return steps.contains(reader);
           }));
  };
  return std::ranges::all_of(steps, is_inner) ? steps : Steps();
}

Steps steps_around(size_t key, const std::vector<Layer>& layers) {
  std::optional<size_t> exit = key;
  for (int i = 0; exit && layers[*exit].inputs.size() < 2; ++i)
    exit = i < kMostStepsOnOneSide ? only_reader(*exit, layers) : std::nullopt;
  Steps steps;
  size_t entry = key;
  for (int i = 0; exit && i < kMostStepsOnOneSide && !layers[entry].inputs.empty(); ++i) {
    entry = layers[entry].inputs[0];
    if (Steps found = steps_between(entry, *exit, layers); !found.empty()) steps = std::move(found);
    // The subtraction of the mean is a part of the norm.
    if (!steps.empty() && layers[entry].op_type() != "Sub") break;
  }
  return steps;
}

/// Adds the layers that follow in this order, each with nothing but a constant. Any may be absent.
void add_trailing(Steps& steps, std::initializer_list<std::string_view> operators,
                  const std::vector<Layer>& layers) {
  for (const std::string_view op : operators) {
    const std::optional<size_t> next = only_reader(*steps.rbegin(), layers);
    if (next && layers[*next].op_type() == op && layers[*next].inputs.size() == 1)
      steps.insert(*next);
  }
}

std::pair<Steps, std::string_view> whole_at(size_t key, const std::vector<Layer>& layers,
                                            const Graph& lifted) {
  const std::string_view op = layers[key].op_type();
  if (op == "MatMul" && weight_shape_of(layers[key], lifted)) {
    Steps steps = {key};
    add_trailing(steps, {"Add"}, layers);
    const auto is_vector = [&](const std::string& name) {
      return lifted.shape(name) && lifted.shape(name)->size() == 1;
    };
    const bool has_bias =
        steps.size() > 1 && std::ranges::any_of(layers[*steps.rbegin()].constants, is_vector);
    return {has_bias ? steps : Steps(), op};
  }
  Steps steps = is_one_of(op, {"Sqrt", "Erf", "Tanh"}) ? steps_around(key, layers) : Steps();
  const auto count = [&](std::string_view wanted) {
    return std::ranges::count(steps, wanted, [&](size_t at) { return layers[at].op_type(); });
  };
  if (op == "Sqrt" && count("ReduceMean") > 0) {
    add_trailing(steps, {"Cast", "Mul", "Add"}, layers);
    return {steps, count("Sub") > 0 ? "LayerNormalization" : "RMSNormalization"};
  }
  if (op == "Sqrt" || count("Add") < (op == "Erf" ? 1 : 2)) return {};
  add_trailing(steps, {"Mul"}, layers);
  return {steps, "Gelu"};
}

}  // namespace

void join_steps(std::vector<Layer>& layers, const Graph& lifted) {
  for (size_t key = 0; key < layers.size(); ++key) {
    if (layers[key].last_step || layers[key].is_auxiliary) continue;
    const auto [steps, op_type] = whole_at(key, layers, lifted);
    for (const size_t step : steps) {
      layers[step].last_step = *steps.rbegin();
      layers[step].whole_op_type = op_type;
    }
  }
}

}  // namespace quantscope::inline graph
