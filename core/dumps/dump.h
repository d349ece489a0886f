#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "core/encodings/encoding.h"
#include "core/graph/graph.h"

// What a toolchain wrote, in the same terms for every vendor. A reader records what the files say
// and guesses nothing: what is left open is fitted to the other side.

namespace quantscope::dumps {

enum class DumpRole : uint8_t {
  result,        ///< what a layer computed; also any tensor whose role the format does not tell
  graph_input,   ///< `index` is its position among the model's inputs
  graph_output,  ///< likewise among the outputs
  operand,       ///< what a node read at `index`: a weight, or a copy of another node's result
  weight,
};

/// One tensor of a dump, not read yet.
struct DumpTensor {
  /// Within the dump. One of several in a file is "file#member".
  std::string path;
  /// Unique within a sample, and the same for this tensor in every sample.
  std::string key;

  /// The vendor's name for it, without what the file name adds. It may be mangled, cut short or
  /// carry a suffix, and is empty if there is none.
  std::string name;
  bool names_node = false;  ///< `name` is a node's, and `index` counts that node's tensors
  bool from_map = false;    ///< `name` comes from the vendor's table of the model's own names
  DumpRole role = DumpRole::result;
  std::optional<size_t> index;

  /// Of what `read` returns. A headerless file of unknown type is `undefined`, and reads as uint8.
  ElementType type = ElementType::undefined;
  uint64_t elements = 0;
  /// Nothing if the format does not tell; `read` then returns one axis.
  std::optional<Shape> shape;
  /// The order that the format documents, as `device_layout` names it, or empty.
  std::string layout;
  bool restored = false;  ///< `read` has undone `layout` and dropped its padding
  /// One scale for the tensor: of its codes, or of the grid on which its floats lie.
  std::optional<Encoding> encoding;

  /// Reads the file anew each time. Throws InputError.
  std::function<Tensor()> read;
};

/// The tensors of one inference.
struct DumpSample {
  std::string name;  ///< "Result_0"; empty if the dump has no such level
  std::vector<DumpTensor> tensors;
};

/// A file that should have held a tensor and does not, or that has no part in the dump.
struct SkippedFile {
  enum class Kind : uint8_t {
    lost,       ///< damaged, missing or unreadable, so the dump is only partly read
    other_run,  ///< a run that may be the device's as well as the one that was read
    stray,      ///< nothing is lost without it
  };

  std::string path;
  std::string reason;
  Kind kind = Kind::lost;
};

struct Dump {
  std::string path;
  std::string format;               ///< "RKNN snapshot", "npy files"
  std::vector<DumpSample> samples;  ///< at least one, and none empty
  /// Whether a sample's tensors are in the order in which they were computed, rather than by name.
  bool in_run_order = false;
  /// From side files: the activations' scales, one for each tensor, by the names used there.
  ByName<Encoding> encodings;
  /// Likewise, the layouts in which the device takes its inputs.
  ByName<std::string> input_layouts;
  std::vector<SkippedFile> skipped;
  /// One sentence each: the side files that were used, and what was chosen for the user.
  std::vector<std::string> notes;
  bool has_more_samples = false;  ///< which --samples leaves out
};

}  // namespace quantscope::dumps
