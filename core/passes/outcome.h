#pragma once

#include <string>
#include <vector>

#include "core/graph/graph.h"

namespace quantscope::passes {

/// "folded", "BatchNormalization node"
struct PassChange {
  std::string_view verb;
  std::string_view noun;
};

/// What a pass reports about its changes.
class Outcome {
 public:
  /// Records a change to the node or tensor with this name.
  void did(PassChange change, const std::string& name);
  /// Records a node or tensor that the pass looks for, but cannot change.
  void left(const std::string& name, const std::string& why);
  /// Records why the pass does not apply to the model at all.
  void decline(std::string why) { why_not_ = std::move(why); }
  /// Records `count` changes that one clause describes.
  void did_all(std::string clause, size_t count);

  size_t changed() const;
  /// "folded 53 BatchNormalization nodes ('bn1', …)", "changed nothing: it has no Clip"
  std::string summary(std::string_view looks_for) const;

  std::vector<std::string> notes;
  std::vector<std::string> warnings;
  /// For a pass that keeps the function unless an option tells it not to.
  bool changes_function = false;
  /// The inputs and outputs that went from NCHW to NHWC, by their former names.
  NameSet transposed_ends;

 private:
  struct Group {
    std::string text;
    std::string noun;
    std::vector<std::string> names;
  };

  std::vector<Group> done_;
  std::vector<Group> left_;
  std::vector<std::pair<std::string, size_t>> clauses_;
  std::string why_not_;
};

}  // namespace quantscope::passes
