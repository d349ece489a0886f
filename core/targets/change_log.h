#pragma once

#include <string>
#include <vector>

#include "core/analysis/analysis.h"
#include "core/targets/chip_layers.h"
#include "core/targets/target.h"

namespace quantscope::targets {

/// A model while a target's rules change it, with the reason for each change.
class EncodingChangeLog {
 public:
  /// Both must outlive it. Rules change the model's encodings and values, but keep its nodes.
  EncodingChangeLog(EncodedModel& model, const Target& target);

  const Target& target() const { return target_; }
  Graph& graph() { return model_.model.graph; }
  const std::vector<Layer>& layers() const { return layers_; }
  /// Null for a tensor in float.
  const Encoding* find(const std::string& tensor) const;
  const Encoding& at(const std::string& tensor) const {
    return model_.encodings.tensors.at(tensor);
  }
  /// The tensors that have an encoding, in graph order.
  std::vector<std::string> tensors() const;
  /// The first layer that has the constant as its weight, or null.
  const Layer* weighted_by(const std::string& constant) const;
  bool is_bias(const std::string& constant) const { return biases_.contains(constant); }
  /// A constant's values, or what the model's own encoding reaches within the layer's clamp.
  Range range_of(const std::string& tensor) const;

  /// Sets the encoding and records why. An equivalent one keeps the model's scales, and is not
  /// recorded.
  void change(const std::string& tensor, Encoding encoding, const std::string& why);
  /// Sets or removes the encoding without a record, for what follows from another change.
  void set(const std::string& tensor, std::optional<Encoding> encoding);
  /// Records a reason even if the encoding stays the same.
  void note(const std::string& tensor, const std::string& what);
  /// Takes away a quantizer, and finds the layers again.
  void drop(const NameSet& tensors);

  /// Rounds the constants whose encodings have changed, by the target's rule.
  void round_constants();
  std::vector<AuditEntry> entries() const;

 private:
  void find_layers();
  bool has_changed(const std::string& tensor) const;
  std::string role_of(const std::string& tensor) const;

  EncodedModel& model_;
  const Target& target_;
  ByName<Encoding> given_;
  std::vector<Layer> layers_;
  ByName<const Layer*> layer_of_;  ///< of an activation, or the first that reads a constant
  NameSet biases_;
  NameSet never_negative_;
  ByName<std::vector<std::string>> reasons_;
  NameSet noted_;
};

}  // namespace quantscope::targets
