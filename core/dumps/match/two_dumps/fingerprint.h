#pragma once

#include <map>
#include <optional>
#include <set>
#include <string_view>
#include <vector>

#include "core/align/sketch.h"
#include "core/dumps/dump.h"
#include "core/tensor/device_layout.h"

// What is kept of a dumped tensor to find its counterpart in another dump, so that pairing reads
// each file once.

namespace quantscope::dumps {

/// The layouts in which a file may hold a tensor of one of the other dump's shapes.
class KnownShapes {
 public:
  explicit KnownShapes(const Dump& dump);

  /// All but the plain order. They live as long as this does.
  const std::vector<DeviceLayout>& layouts_of(size_t elements);

 private:
  std::set<Shape> shapes_;
  std::map<size_t, std::vector<DeviceLayout>> layouts_;
};

/// One way to read a file.
struct FileView {
  ElementType type = ElementType::undefined;
  const DeviceLayout* layout = nullptr;  ///< null for the file's own order
  align::Sketch sketch;
};

struct Fingerprint {
  /// Throws InputError if the tensor cannot be read, or holds no numbers.
  Fingerprint(const DumpTensor& dumped, size_t of_sample, KnownShapes& other_side);

  const DumpTensor* tensor;
  size_t sample;
  size_t digest = 0;            ///< the same for the same bytes
  std::vector<FileView> views;  ///< the likeliest first
};

/// How two tensors are best read, and how well they agree then.
struct MatchScore {
  const FileView* reference = nullptr;
  const FileView* candidate = nullptr;
  double distance = 1;  ///< 0 for equal values, about 1 for unrelated ones

  /// Whether the values agree better than chance explains.
  bool is_convincing() const;
  /// The name of the layout to undo on one side, or empty.
  std::string_view layout() const;
};

/// Nothing if no reading gives them one size. If the values do not decide, takes `usual_layout`.
std::optional<MatchScore> best_score(const Fingerprint& reference, const Fingerprint& candidate,
                                     std::string_view usual_layout);

}  // namespace quantscope::dumps
