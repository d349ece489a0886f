#pragma once

#include <optional>
#include <set>
#include <vector>

#include "core/dumps/match/pairing.h"

namespace quantscope::dumps {

/// Which step each file's name points to, and whether that can be believed.
class NamedFiles {
 public:
  /// `reference_run` has each step's shape. The pairing must outlive this.
  NamedFiles(const Pairing& pairing, const std::vector<Expected>& reference_run);

  /// Whether the dump's names are the model's, rather than like them by chance.
  bool are_true() const;
  bool is_trusted(size_t file) const;

  std::optional<size_t> step_of(size_t file) const { return steps_[file]; }
  /// Those that are not paired yet.
  std::vector<size_t> files_of(size_t step) const;

  /// Moves a name to a later step: a fused layer's file may be named for its first node.
  void pass_on(size_t file, size_t step) { steps_[file] = step; }
  /// Undoes every `pass_on`.
  void reset();

 private:
  const Pairing& pairing_;
  std::set<NameClaim::Kind> trusted_;
  std::vector<std::optional<size_t>> steps_;
};

}  // namespace quantscope::dumps
