#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/files.h"
#include "core/graph/transformer/input_roles.h"
#include "core/samples/data_options.h"
#include "core/tensor/tensor.h"

namespace quantscope::inline samples {

/// A model's input, as far as the graph tells.
struct InputSpec {
  std::string name;
  /// The other side's name for it, if that differs: flags and npz keys may use either.
  std::string alias;
  ElementType type = ElementType::float32;
  std::optional<Shape> shape;           ///< nothing if not even the rank is declared
  std::vector<std::string> size_names;  ///< per axis, the symbol of a dynamic size, or empty
  std::optional<int64_t> index_limit;   ///< its values index a table with this many rows
  bool is_state = false;                ///< zeros unless data is given; see --state
  std::string model;                    ///< the model's path, beside which its configs lie
  bool predicts_tokens = false;         ///< they are the token ids of a language model
  bool is_classified = false;           ///< they are those of a model that gives classes' logits

  InputRole role() const { return role_of_input(name, type, shape ? shape->size() : 0); }
};

struct Language;

struct Sample {
  std::string name;  ///< "cat.jpg", "inputs.npy[3]", "random 3"
  TensorMap inputs;  ///< by InputSpec::name, each of its spec's type
  /// One class for each row of the batch; empty without labels.
  std::vector<int64_t> labels;
  bool is_bgr = false;  ///< the order in which its images were given their channels
  /// If the labels are places among sorted folder names, how many names there are; otherwise 0.
  /// They are the model's classes only if it has as many.
  int64_t sorted_classes = 0;
  /// The labels came along with a text, and serve only if the model turns out to be a classifier.
  /// Those of tokens are one for each, and negative where there is none.
  bool labels_are_optional = false;
  std::string text;                          ///< a sentence, or the reference's transcript
  std::shared_ptr<const Language> language;  ///< null unless the model takes token ids
  std::optional<size_t> prompt_length;       ///< of the tokens before a transcript
  bool is_chunk = false;  ///< of a running text, and so much like the samples beside it

  bool needs_classes() const { return !labels.empty() && !labels_are_optional; }
};

/// The samples of a run, each loaded when asked for, by any thread and in any order.
class Samples {
 public:
  virtual ~Samples() = default;

  virtual size_t size() const = 0;
  virtual Sample load(size_t index) const = 0;

  /// Sentences on where the data came from, how it is prepared and what was chosen for the user.
  virtual std::vector<std::string> notes() const = 0;
  virtual std::vector<std::string> warnings() const = 0;
  /// The names of the inputs that get random values, and of those that get decoded images.
  virtual std::vector<std::string> random_inputs() const { return {}; }
  virtual std::vector<std::string> image_inputs() const { return {}; }
};

/// Reads the one tensor of a .pb file. The graph folder, which knows protobuf, provides it.
using TensorProtoReader = std::function<Tensor(const File& file, std::string_view name)>;

struct SampleContext {
  const Files& files;
  TensorProtoReader read_tensor_proto;
  /// "reference" or "candidate": whose preprocessing applies.
  std::string_view side = "reference";
};

/// Checks the options against the inputs, and throws InputError for any that is wrong and for
/// preprocessing that would have no effect. Inputs without data get seeded random values.
/// `context.files` must outlive the result.
std::unique_ptr<Samples> open_samples(const SampleContext& context,
                                      const std::vector<InputSpec>& inputs,
                                      const DataOptions& options);

/// Whether some preprocessing, or AIPP, is given for one side alone, so that each needs its own
/// samples.
bool differs_by_side(const DataOptions& options);

}  // namespace quantscope::inline samples
