// The products around an attention are named by the operand that they lead to. Those that remain in
// its block are the feed-forward part. Any other layer goes by its operator and a number.

#include <algorithm>
#include <array>
#include <deque>
#include <map>
#include <set>
#include <utility>

#include "core/base/strings.h"
#include "core/graph/operators.h"
#include "core/graph/transformer/structure.h"

namespace quantscope::inline graph {
namespace {

using Counts = ByName<size_t>;

class RoleNamer {
 public:
  RoleNamer(std::vector<Layer>& layers, const Graph& lifted) : layers_(layers), lifted_(lifted) {}

  /// `members` are in graph order. Returns how often each role occurs.
  Counts name_block(const std::vector<size_t>& members, const Counts& before, bool is_last) {
    size_t attentions = 0;
    for (const size_t at : members) {
      if (is_attention(at, layers_)) name_attention(at, attentions++ == 0 ? "" : "cross_");
    }
    if (attentions > 0) name_feed_forward(members);
    const size_t last_weights = *std::ranges::find_if(members.rbegin(), members.rend() - 1,
                                                      [&](size_t at) { return has_weights(at); });
    Counts counts;
    std::vector<std::pair<size_t, size_t>> numbers;
    for (const size_t at : members) {
      if (layers_[at].last_step.value_or(at) != at) continue;
      std::string& role = layers_[at].role;
      if (role.empty()) role = plain_role(at);
      const size_t number = ++counts[role];
      // What the block before lacks only follows the last block, as a pooling does.
      const bool is_extra = !before.contains(role) || number > before.at(role);
      if (is_last && at > last_weights && is_extra) {
        --counts[std::exchange(role, {})];
        layers_[at].block.reset();
      } else {
        numbers.emplace_back(at, number);
      }
    }
    for (const auto& [at, number] : numbers) {
      if (counts[layers_[at].role] > 1) layers_[at].role += "_" + std::to_string(number);
    }
    return counts;
  }

  /// The tables before the blocks, and the products after them.
  void name_ends() {
    bool follows_blocks = true;
    for (size_t at = layers_.size(); at-- > 0;) {
      const Layer& layer = layers_[at];
      follows_blocks &= !(layer.block && has_weights(at));
      if (layer.block || layer.is_auxiliary) continue;
      if (follows_blocks && has_weights(at)) role_at(at) = "head";
      if (layer.op_type() == "Gather" &&
          std::ranges::count(layer.constants, layer.head().input(0)) > 0)
        role_at(at) = "embedding";
    }
  }

 private:
  bool has_weights(size_t at) const { return weight_shape_of(layers_[at], lifted_) != nullptr; }
  bool multiplies_activations(size_t at) const {
    return is_one_of(layers_[at].op_type(), {"MatMul", "Einsum"}) && layers_[at].inputs.size() == 2;
  }

  /// The nearest layer that fits, beginning with `from`. The search ends at any with weights.
  template <typename Fits>
  std::optional<size_t> nearest(size_t from, std::vector<size_t> Layer::* edges, Fits fits) const {
    std::set<size_t> seen;
    for (std::deque<size_t> open = {from}; !open.empty(); open.pop_front()) {
      const size_t at = open.front();
      if (layers_[at].is_auxiliary || !seen.insert(at).second) continue;
      if (fits(at)) return at;
      if (!has_weights(at))
        open.insert(open.end(), (layers_[at].*edges).begin(), (layers_[at].*edges).end());
    }
    return std::nullopt;
  }

  std::optional<size_t> product_along(size_t from, std::vector<size_t> Layer::* edges) const {
    return nearest(from, edges, [&](size_t at) { return has_weights(at); });
  }

  std::string& role_at(size_t at) { return layers_[layers_[at].last_step.value_or(at)].role; }

  void name(std::optional<size_t> at, const std::string& role) {
    if (at && layers_[*at].block) role_at(*at) = role;
  }

  void name_attention(size_t at, const std::string& prefix) {
    const auto multiplies = [&](size_t each) { return multiplies_activations(each); };
    std::vector<size_t> operands = layers_[at].inputs;
    size_t result = at;
    if (layers_[at].op_type() == "Softmax") {
      const std::optional<size_t> scores = nearest(at, &Layer::inputs, multiplies);
      const std::optional<size_t> context = nearest(at, &Layer::readers, multiplies);
      if (!scores || !context) return;
      name(scores, prefix + "scores");
      name(context, prefix + "context");
      operands = layers_[*scores].inputs;
      operands.push_back(layers_[result = *context].inputs[1]);
    }
    name(at, prefix + (result == at ? "attention" : "softmax"));
    for (const size_t reader : layers_[result].readers)
      name(product_along(reader, &Layer::readers), prefix + "attention_output");
    if (has_weights(at)) return;
    std::vector<size_t> sources;
    for (const size_t operand : operands) {
      if (const auto source = product_along(operand, &Layer::inputs)) sources.push_back(*source);
    }
    if (std::set(sources.begin(), sources.end()).size() == 1)
      return name(sources[0], prefix + "qkv");
    constexpr std::array kOperands = {"query", "key", "value"};
    for (size_t i = 0; i < std::min(sources.size(), kOperands.size()); ++i)
      name(sources[i], prefix + kOperands[i]);
  }

  void name_feed_forward(const std::vector<size_t>& members) {
    std::vector<size_t> rest;
    std::ranges::copy_if(members, std::back_inserter(rest),
                         [&](size_t at) { return has_weights(at) && role_at(at).empty(); });
    if (rest.size() != 2 && rest.size() != 3) return;
    name(rest.back(), "down");
    rest.pop_back();
    for (const size_t at : rest) {
      const auto activates = [&](size_t reader) { return layers_[reader].op_type() != "Mul"; };
      const bool is_gate =
          rest.size() == 2 &&
          std::ranges::any_of(layers_[layers_[at].last_step.value_or(at)].readers, activates);
      name(at, is_gate ? "gate" : "up");
    }
  }

  std::string plain_role(size_t at) const {
    const Layer& layer = layers_[at];
    if (is_normalization(layer)) return "norm";
    if (layer.op_type() == "Add" && !layer.last_step && layer.inputs.size() == 2) {
      const auto is_mask = [&](size_t input) { return layers_[input].is_auxiliary; };
      return std::ranges::any_of(layer.inputs, is_mask) ? "mask" : "residual";
    }
    return lower_case(layer.last_step ? layer.whole_op_type : layer.op_type());
  }

  std::vector<Layer>& layers_;
  const Graph& lifted_;
};

}  // namespace

void name_roles(std::vector<Layer>& layers, const Graph& lifted) {
  std::map<size_t, std::vector<size_t>> blocks;
  for (size_t at = 0; at < layers.size(); ++at) {
    if (const std::optional<size_t> block = layers[at].block) blocks[*block].push_back(at);
  }
  RoleNamer namer(layers, lifted);
  Counts before;
  for (const auto& [block, members] : blocks)
    before = namer.name_block(members, before, block > 0 && !blocks.contains(block + 1));
  if (!blocks.empty()) namer.name_ends();
  for (Layer& layer : layers) {
    if (!layer.last_step) continue;
    layer.block = layers[*layer.last_step].block;
    layer.role = layers[*layer.last_step].role;
  }
}

}  // namespace quantscope::inline graph
