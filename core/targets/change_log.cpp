#include "core/targets/change_log.h"

#include <algorithm>
#include <format>

#include "core/base/strings.h"
#include "core/encodings/storage.h"
#include "core/graph/operators.h"
#include "core/kernels/rescaler.h"
#include "core/targets/clamps.h"
#include "core/targets/scales.h"

namespace quantscope::targets {
namespace {

/// The channel whose scale changes by the largest factor.
size_t most_changed(const Encoding& from, const Encoding& to) {
  const bool is_comparable =
      from.per_tensor() || to.per_tensor() || from.scales.size() == to.scales.size();
  const auto change = [&](size_t i) {
    return std::abs(std::log(scale_of(to, i) / scale_of(from, i)));
  };
  size_t most = 0;
  for (size_t i = 1; is_comparable && i < std::max(from.scales.size(), to.scales.size()); ++i) {
    if (change(i) > change(most)) most = i;
  }
  return most;
}

}  // namespace

EncodingChangeLog::EncodingChangeLog(EncodedModel& model, const Target& target)
    : model_(model),
      target_(target),
      given_(model.encodings.tensors),
      never_negative_(never_negative(model.model.graph)) {
  find_layers();
}

void EncodingChangeLog::find_layers() {
  layers_ = find_chip_layers(model_);
  layer_of_.clear();
  for (const Layer& layer : layers_) {
    for (const std::string& name : layer.head().inputs) {
      if (graph().constant(name)) layer_of_.emplace(name, &layer);
    }
    layer_of_.emplace(layer.tensor, &layer);
    layer_of_.emplace(layer.head().outputs[0], &layer);
    const bool is_product = multiplies_matrices(layer.head().op_type);
    const std::string& bias =
        layer.linear ? layer.linear->bias_name(graph()) : layer.head().input(2);
    if (is_product && !bias.empty()) layer_of_.emplace(*biases_.insert(bias).first, &layer);
  }
}

const Encoding* EncodingChangeLog::find(const std::string& tensor) const {
  const auto found = model_.encodings.tensors.find(tensor);
  return found == model_.encodings.tensors.end() ? nullptr : &found->second;
}

std::vector<std::string> EncodingChangeLog::tensors() const {
  std::vector<std::string> names = tensors_in_order(model_.model.graph);
  std::erase_if(names, [&](const std::string& name) { return !find(name); });
  return names;
}

const Layer* EncodingChangeLog::weighted_by(const std::string& constant) const {
  const auto found = layer_of_.find(constant);
  if (found == layer_of_.end()) return nullptr;
  const Node& head = found->second->head();
  return multiplies_matrices(head.op_type) && head.input(1) == constant ? found->second : nullptr;
}

Range EncodingChangeLog::range_of(const std::string& tensor) const {
  if (const Tensor* constant = model_.model.graph.constant(tensor)) return bounds_of(*constant);
  Range range = bounds_of(given_.at(tensor));
  if (never_negative_.contains(tensor)) range.min = 0;
  if (const auto layer = layer_of_.find(tensor); layer != layer_of_.end()) {
    const Range clamp = layer->second->clamp;
    range = {std::clamp(clamp.min, range.min, 0.0), std::clamp(clamp.max, 0.0, range.max)};
  }
  return range;
}

void EncodingChangeLog::change(const std::string& tensor, Encoding encoding,
                               const std::string& why) {
  const Encoding* before = find(tensor);
  if (before && is_equivalent(*before, encoding)) {
    if (encoding.scales.size() == before->scales.size()) encoding.scales = before->scales;
  } else {
    const Notation notation = target_.notation;
    const std::string role = role_of(tensor);
    const std::string from = before ? scales_text(*before, notation) : "none";
    const std::string to = scales_text(encoding, notation);
    reasons_[tensor].push_back(
        from == to
            ? why
            : std::format("{}: {}{} {} → {}", why, role == "activation" ? "" : role + " ",
                          notation == Notation::position ? "fix position" : "scale", from, to));
  }
  model_.encodings.tensors[tensor] = std::move(encoding);
}

void EncodingChangeLog::set(const std::string& tensor, std::optional<Encoding> encoding) {
  model_.encodings.tensors.erase(tensor);
  if (encoding) model_.encodings.tensors.emplace(tensor, std::move(*encoding));
}

void EncodingChangeLog::note(const std::string& tensor, const std::string& what) {
  reasons_[tensor].push_back(what);
  noted_.insert(tensor);
}

void EncodingChangeLog::drop(const NameSet& tensors) {
  for (const std::string& name : tensors) set(name, std::nullopt);
  find_layers();
}

bool EncodingChangeLog::has_changed(const std::string& tensor) const {
  const Encoding* now = find(tensor);
  return now && (!given_.contains(tensor) || !is_equivalent(given_.at(tensor), *now));
}

std::string EncodingChangeLog::role_of(const std::string& tensor) const {
  if (is_bias(tensor)) return "bias";
  return model_.model.graph.constant(tensor) ? "weight" : "activation";
}

void EncodingChangeLog::round_constants() {
  for (auto& [name, constant] : graph().constants) {
    if (!has_changed(name)) continue;
    const Encoding& encoding = at(name);
    Tensor codes = to_code_units(constant, encoding);
    const Range limits = encoding.codes();
    size_t moved = 0;
    size_t saturated = 0;
    for (float& code : codes.writable<float>()) {
      // Float arithmetic must not decide a tie.
      const double exact = std::nearbyint(code * 0x1p12) * 0x1p-12;
      const double nearest =
          std::clamp(kernels::rounded(exact, target_.weight_rounding), limits.min, limits.max);
      moved += std::abs(nearest - exact) > 0.01 ? 1 : 0;
      saturated += std::abs(nearest - exact) > 1.01 ? 1 : 0;
      code = static_cast<float>(nearest);
    }
    constant = dequantize(codes, encoding);
    const auto reasons = reasons_.find(name);
    if (reasons == reasons_.end() || moved == 0) continue;
    reasons->second.back() += is_bias(name) ? ", bias rounded again" : ", weights rounded again";
    if (saturated > 0)
      reasons->second.back() += std::format(", and {} of them saturate", saturated);
  }
}

std::vector<AuditEntry> EncodingChangeLog::entries() const {
  std::vector<AuditEntry> entries;
  for (const std::string& name : tensors_in_order(model_.model.graph)) {
    const auto reasons = reasons_.find(name);
    if (reasons == reasons_.end() || !(has_changed(name) || noted_.contains(name))) continue;
    const auto layer = layer_of_.find(name);
    AuditEntry entry{.tensor = name,
                     .layer = layer == layer_of_.end() ? name : layer->second->tensor,
                     .role = role_of(name),
                     .rule = join(reasons->second, "; ")};
    const Encoding* from = given_.contains(name) ? &given_.at(name) : nullptr;
    const Encoding* to = find(name);
    const size_t channel = from && to ? most_changed(*from, *to) : 0;
    if (from) entry.model = storage_of(from->type, *from);
    if (from) entry.model_scale = scale_of(*from, channel);
    if (to) entry.target = storage_of(to->type, *to);
    if (to) entry.target_scale = scale_of(*to, channel);
    entries.push_back(std::move(entry));
  }
  return entries;
}

}  // namespace quantscope::targets
