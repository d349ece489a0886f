// Every node of a given name gets other values for some of its attributes.
//
// The node must have the attribute, and the value must be of its very type: 1 is no float, and no
// list. Any other update is skipped with a warning, as in ShapeShifter.

#include <algorithm>
#include <format>

#include "core/graph/text_list.h"
#include "core/passes/passes.h"

namespace quantscope::passes {
namespace {

constexpr auto kUpdatesOption = "node_attribute_updates";

bool is_float(const ConfigValue& value) { return value.is_number() && !value.is_integer(); }
float float_in(const ConfigValue& value) { return static_cast<float>(value.number()); }

template <typename T, typename Read>
std::optional<std::vector<T>> list_in(const ConfigValue& value, auto fits,
                                      Read (ConfigValue::*read)() const) {
  if (!value.is_list() || !std::ranges::all_of(value.items(), fits)) return std::nullopt;
  std::vector<T> list;
  for (const ConfigValue& item : value.items()) list.push_back(static_cast<T>((item.*read)()));
  return list;
}

/// The value in the attribute's type if it has that, and what the type is called.
std::pair<std::optional<Attribute>, std::string_view> typed_like(const Attribute& present,
                                                                 const ConfigValue& value) {
  using Typed = std::optional<Attribute>;
  if (std::holds_alternative<int64_t>(present))
    return {value.is_integer() ? Typed(value.integer()) : std::nullopt, "a whole number"};
  if (std::holds_alternative<float>(present))
    return {is_float(value) ? Typed(float_in(value)) : std::nullopt, "a float, such as 1.0"};
  if (std::holds_alternative<std::string>(present))
    return {value.is_word() ? Typed(value.text()) : std::nullopt, "a string"};
  if (std::holds_alternative<std::vector<int64_t>>(present))
    return {list_in<int64_t>(value, &ConfigValue::is_integer, &ConfigValue::integer),
            "a list of whole numbers"};
  if (std::holds_alternative<std::vector<float>>(present))
    return {list_in<float>(value, is_float, &ConfigValue::number), "a list of floats"};
  if (!is_text_list(present)) return {std::nullopt, "a tensor or a graph"};
  const auto texts = list_in<std::string>(value, &ConfigValue::is_word, &ConfigValue::text);
  return {texts ? Typed(text_list(*texts)) : std::nullopt, "a list of strings"};
}

void update(Node& node, const ConfigValue& values, Outcome& outcome) {
  for (const std::string& key : values.keys()) {
    const std::string place = node.label() + "." + key;
    const auto skip = [&](const std::string& why) {
      outcome.left(place, why);
      outcome.warnings.push_back(std::format("'{}' was not set, as {}.", place, why));
    };
    const auto present = node.attributes.find(key);
    if (present == node.attributes.end()) {
      skip("the node has no such attribute");
    } else if (const auto [value, type] = typed_like(present->second, values.at(key)); !value) {
      skip(std::format("it is {}", type));
    } else if (*value == present->second) {
      outcome.left(place, "it has that value");
    } else {
      present->second = *value;
      outcome.did({"set", "attribute"}, place);
    }
  }
}

void update_all(const ConfigValue& updates, const PassContext& context) {
  for (const ConfigValue& each : updates.items()) {
    for (Node& node : context.model.graph.nodes) {
      if (node.label() == each.at("node_name").text())
        update(node, each.at("attributes"), context.outcome);
    }
  }
}

Rewrite prepare_updates(const ConfigValue& options) {
  const ConfigValue& updates = options.at(kUpdatesOption);
  std::vector<std::string> nodes;
  for (const ConfigValue& each : updates.items()) {
    each.allow_only(std::vector<std::string>{"node_name", "attributes"});
    nodes.push_back(each.at("node_name").text());
    for (const std::string& key : each.at("attributes").keys()) each.at("attributes").at(key);
  }
  return [updates, nodes](const PassContext& context) {
    for (const std::string& name : nodes) warn_if_no_node(name, context);
    in_every_graph(std::bind_front(update_all, updates))(context);
  };
}

}  // namespace

Pass set_node_attributes() {
  return {.name = "set_node_attributes",
          .summary = "Overwrites attributes of named nodes. It takes a float model too.",
          .looks_for = "node of the listed names",
          .stage = Stage::quantized_model,
          .effect = Effect::changes_function,
          .main_option = {{kUpdatesOption, "[{node_name: pool, attributes: {ceil_mode: 1}}]"}},
          .takes_any_model = true,
          .prepare = prepare_updates};
}

}  // namespace quantscope::passes
