#include "core/quantize/layer_names.h"

#include <algorithm>
#include <array>
#include <map>

#include "core/base/strings.h"

namespace quantscope::quantize {
namespace {

/// Fewer layers are clearer by their own names.
constexpr size_t kFewestToShorten = 3;

bool fits_pattern(std::string_view text, std::string_view pattern) {
  const std::vector<std::string_view> parts = split(pattern, '*');
  if (parts.size() == 1) return text == pattern;
  if (!text.starts_with(parts.front())) return false;
  text.remove_prefix(parts.front().size());
  for (const std::string_view part : std::span(parts).subspan(1, parts.size() - 2)) {
    const size_t at = text.find(part);
    if (at == std::string_view::npos) return false;
    text.remove_prefix(at + part.size());
  }
  return text.ends_with(parts.back());
}

bool lists_block(std::string_view list, size_t block) {
  return std::ranges::any_of(split(list, '+'), [&](std::string_view item) {
    const std::vector<std::string_view> ends = split(item, '-');
    const auto number = static_cast<int64_t>(block);
    return ends.size() <= 2 && parse_integer(ends.front()).value_or(INT64_MAX) <= number &&
           number <= parse_integer(ends.back()).value_or(-1);
  });
}

std::string list_of_blocks(const std::set<size_t>& blocks) {
  std::string list;
  for (const size_t block : blocks) {
    if (!blocks.contains(block - 1)) {
      list += (list.empty() ? "" : "+") + std::to_string(block);
    } else if (!blocks.contains(block + 1)) {
      list += "-" + std::to_string(block);
    }
  }
  return list;
}

}  // namespace

std::vector<size_t> layers_called(std::string_view name, const EditablePair& models) {
  const auto those = [&](const auto& fits) {
    std::vector<size_t> found;
    for (size_t at = 0; at < models.layers.size(); ++at) {
      if (fits(models.layers[at])) found.push_back(at);
    }
    return found;
  };
  if (name.empty()) return {};
  for (const auto member : {&PairedLayer::name, &PairedLayer::node, &PairedLayer::op_type}) {
    if (auto found = those([&](auto& layer) { return layer.*member == name; }); !found.empty())
      return found;
  }
  if (const auto own = models.layer_of.find(name); own != models.layer_of.end())
    return {own->second};
  const size_t colon = name.rfind(':');
  return those([&](const PairedLayer& layer) {
    if (colon != std::string_view::npos && layer.block &&
        fits_pattern(layer.role, name.substr(0, colon)) &&
        lists_block(name.substr(colon + 1), *layer.block))
      return true;
    return std::ranges::any_of(std::array{&layer.role, &layer.name, &layer.node},
                               [&](const std::string* text) { return fits_pattern(*text, name); });
  });
}

std::vector<std::string> names_for(std::set<size_t> layers, const EditablePair& models) {
  std::vector<std::string> names;
  const auto take = [&](const std::string& name, size_t fewest) {
    const std::vector<size_t> named = layers_called(name, models);
    if (named.size() < fewest || !std::ranges::includes(layers, named)) return;
    for (const size_t at : named) layers.erase(at);
    names.push_back(name);
  };
  NameSet operators;
  for (const size_t at : layers) operators.insert(models.layers[at].op_type);
  const bool is_long = layers.size() >= kFewestToShorten;
  for (const std::string& op_type : operators) take(op_type, kFewestToShorten);

  std::map<std::string, std::set<size_t>> blocks_by_role;
  for (const size_t at : layers) {
    const PairedLayer& layer = models.layers[at];
    if (!is_long || layer.role.empty()) continue;
    std::set<size_t>& blocks = blocks_by_role[layer.role];
    if (layer.block) blocks.insert(*layer.block);
  }
  for (const auto& [role, blocks] : blocks_by_role) {
    take(role, 1);
    take(role + ":" + list_of_blocks(blocks), 1);
  }
  for (const size_t at : layers) names.push_back(models.layers[at].name);
  return names;
}

}  // namespace quantscope::quantize
