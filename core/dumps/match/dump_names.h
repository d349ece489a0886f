#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/dumps/dump.h"
#include "core/dumps/match/stepped_model.h"

namespace quantscope::dumps {

/// Which tensor of the model a dumped tensor's name refers to.
struct NameClaim {
  /// From the vaguest to the surest.
  enum class Kind : uint8_t {
    none,
    constant,  ///< a weight, a shape: nothing that a layer computes
    operand,   ///< a node's copy of the step
    stem,      ///< the name is the step's with something added, or cut off
    node,      ///< the step's node, into which later ones may have been fused
    tensor,
  };

  Kind kind = Kind::none;
  std::optional<size_t> step;
};

/// A model's names, as vendors' tools leave them.
class DumpNames {
 public:
  explicit DumpNames(const SteppedModel& model);

  NameClaim claim_of(const DumpTensor& dumped) const;
  /// For a name that the user wrote: a tensor's, or else a node's.
  std::optional<size_t> step_named(std::string_view name) const;

 private:
  /// Nothing for a name that several steps share once it is mangled.
  using Steps = ByName<std::optional<size_t>>;

  NameClaim by_position(const DumpTensor& dumped) const;
  NameClaim by_name(std::string_view name, size_t output_index) const;
  NameClaim by_stem(const std::string& name) const;
  NameClaim operand_of(size_t step, const std::string& node_name, size_t index) const;
  std::optional<size_t> step_of_node(const std::string& name, size_t output_index) const;

  const SteppedModel& model_;
  ByName<size_t> exact_;
  Steps tensors_;
  ByName<std::vector<size_t>> nodes_;  ///< a step for each output
  ByName<std::string> nameless_;       ///< such a node's label, by what msprobe calls it: "Relu_3"
  NameSet constants_;
};

}  // namespace quantscope::dumps
