#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "core/base/files.h"
#include "core/samples/remarks.h"

namespace quantscope::inline samples {

/// Labels from a tree with a folder for each class. If all of their names are numbers, those are
/// the classes; otherwise they count in sorted order, as in torchvision's ImageFolder.
class ClassFolders {
 public:
  /// `folder` may lie above the tree, if nothing else does.
  ClassFolders(const Files& files, const std::string& folder, Remarks& remarks);

  int64_t class_of(const std::string& sample) const;
  /// How many classes a model must have for the sorted order to be its own; 0 if they are numbers.
  int64_t sorted_classes() const { return is_numbered_ ? 0 : std::ssize(classes_); }

 private:
  void number_classes(Remarks& remarks);

  std::string subject_;
  std::string root_;
  std::map<std::string, int64_t, std::less<>> classes_;
  bool is_numbered_ = true;
};

}  // namespace quantscope::inline samples
