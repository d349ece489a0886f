#pragma once

#include <functional>
#include <optional>
#include <string_view>
#include <vector>

#include "core/base/host.h"
#include "core/graph/graph.h"
#include "core/io/config.h"
#include "core/passes/outcome.h"

namespace quantscope::passes {

/// What a pass works on. The model comes with its types.
struct PassContext {
  Model& model;
  NameSet& listed_constants;  ///< see Document
  const Host& host;
  Outcome& outcome;
};

/// Throws InputError if its options do not fit the model. If its outcome counts no change, what it
/// did to the model is dropped.
using Rewrite = std::function<void(const PassContext&)>;

struct PassOption {
  std::string_view name;
  std::string_view example;  ///< as YAML: the default, if it has one
};

enum class Effect : uint8_t { keeps_function, changes_function };
/// The kind of model that a pass is made for.
enum class Stage : uint8_t { float_model, quantized_model };

/// One of ShapeShifter's ONNX passes.
struct Pass {
  std::string_view name;  ///< without "onnx_"
  std::string_view summary;
  std::string_view looks_for;  ///< completes "the model has no"
  Stage stage = Stage::float_model;
  Effect effect = Effect::keeps_function;
  /// The option without which it does nothing, unless that is a flag of the pass's own name.
  std::optional<PassOption> main_option;
  std::vector<PassOption> other_options;
  bool is_on_by_default = false;
  /// Whether it serves any model, whatever its stage.
  bool takes_any_model = false;
  /// Throws InputError for a bad value. The options have no unknown key, and the main one.
  std::function<Rewrite(const ConfigValue& options)> prepare;

  bool needs_quantizers() const { return stage == Stage::quantized_model && !takes_any_model; }
  std::string full_name() const { return "onnx_" + std::string(name); }
  PassOption switch_option() const { return main_option.value_or(PassOption{name, "true"}); }
};

/// The `prepare` of a pass that has just its flag.
inline auto always(Rewrite rewrite) {
  return [rewrite = std::move(rewrite)](const ConfigValue& /*options*/) { return rewrite; };
}

/// For a node that an option names.
void warn_if_no_node(const std::string& name, const PassContext& context);

/// Applies it to the graphs that are nested in the model too.
Rewrite in_every_graph(Rewrite rewrite);
/// Declines a model of an older opset.
Rewrite from_opset(int64_t opset, Rewrite rewrite);

}  // namespace quantscope::passes
