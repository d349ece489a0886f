#pragma once

#include <cstdint>
#include <vector>

#include "core/samples/given_data.h"
#include "core/samples/open_sizes.h"
#include "core/samples/random/generator.h"

namespace quantscope::inline samples {

/// The inputs that no file feeds. They get the numbers of their --data flag or guessed values, in
/// sizes that follow those of the other inputs.
class GeneratedInputs {
 public:
  GeneratedInputs() = default;
  /// `first_sample` holds the other inputs. `inputs` must outlive this object. With
  /// `leaves_token_inputs`, it leaves those to its caller that follow from the token ids.
  GeneratedInputs(Inputs inputs, const GivenByInput& given, const TensorMap& first_sample,
                  uint64_t seed, bool leaves_token_inputs, Remarks& remarks);

  bool any_random() const;
  std::vector<std::string> random_inputs() const;
  /// Adds them to the other inputs of the sample at `index`.
  void complete(size_t index, TensorMap& sample) const;

 private:
  struct Entry {
    const InputSpec* input;
    Generator generator;
  };

  OpenSizes sizes_in(const TensorMap& sample) const;
  void warn_if_random(Remarks& remarks) const;

  Inputs inputs_;
  uint64_t seed_ = 0;
  TensorMap lists_;  ///< the literals of several values, which have a shape of their own
  std::vector<Entry> entries_;
};

}  // namespace quantscope::inline samples
