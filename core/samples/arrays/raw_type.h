#pragma once

#include <optional>

#include "core/samples/samples.h"

// A raw file does not say what it holds, and its size fits several types. Its values often tell.

namespace quantscope::inline samples {

/// The file as whole samples of the input along a first axis, if it has that type. Where the input
/// leaves one size open, it is one sample, whose length settles that size.
std::optional<Shape> raw_shape(const File& file, ElementType type, const InputSpec& input);

/// Whether its size and its values are those of samples in float32.
bool may_hold_float32(const File& file, const InputSpec& input);

/// A type other than the input's that fits the file's size, and that its values speak for.
std::optional<ElementType> rival_type(const File& file, const InputSpec& input);

}  // namespace quantscope::inline samples
