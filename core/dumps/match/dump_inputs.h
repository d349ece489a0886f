#pragma once

#include <span>

#include "core/base/error.h"
#include "core/dumps/match/pairing.h"
#include "core/samples/samples.h"

namespace quantscope::dumps {

class NoInputInDump : public InputError {
 public:
  using InputError::InputError;
};

/// Pairs each input of the model with the file that holds it, and makes that file's values the
/// pairing's input. Throws NoInputInDump.
void take_inputs_from_dump(Pairing& pairing, std::span<const InputSpec> inputs,
                           const std::string& dump_path);

/// The shape under which a dumped tensor can be the input, in any layout; several if they differ.
std::vector<Shape> input_shapes(const InputSpec& input, const DumpTensor& dumped);

}  // namespace quantscope::dumps
